import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk';
import { UserError } from '../base/errors.ts';
import { readConfig } from '../state/config.ts';
import type { Conversation } from './conversation/conversation.ts';
import { rememberedModels, requireListed } from './models/list.ts';
import { chooseModel, type ModelChoice } from './models/settings.ts';
import { type AgentOptions, THINKING_LEVELS, type ThinkingLevel } from './options.ts';
import { MODES, type Mode } from './permissions.ts';

function oneOf<T extends string>(choices: readonly T[], value: unknown, what: string): T {
  const chosen = choices.find((choice) => choice === value);
  if (chosen) return chosen;
  throw new UserError(`"${value}" is not a ${what} here.`, `Choose one of: ${choices.join(', ')}.`);
}

/** A session's mode, model and thinking level: the host's settings, with the client's choices on top. */
export class Preferences {
  constructor(
    private readonly options: AgentOptions,
    private readonly conversation: Conversation,
  ) {}

  get mode(): Mode {
    return this.options.readOnly ? 'read-only' : (this.conversation.preferences.mode ?? 'ask');
  }

  get thinking(): ThinkingLevel {
    return this.conversation.preferences.thinking ?? this.options.thinking;
  }

  /** Reads the config each time, so that a key saved on the host works at the next prompt. */
  model(): ModelChoice {
    const config = readConfig();
    const hostChoice = chooseModel(this.options, config);
    const { model } = this.conversation.preferences;
    return model?.provider === hostChoice.providerName
      ? chooseModel({ ...this.options, model: model.id }, config)
      : hostChoice;
  }

  async set(option: string, value: unknown): Promise<void> {
    const id = oneOf(['mode', 'model', 'thinking'], option, 'setting');
    if (id === 'mode') {
      const modes = this.modes().availableModes.map((mode) => mode.id as Mode);
      this.conversation.add({ type: 'preferences', mode: oneOf(modes, value, 'mode') });
    } else if (id === 'thinking') {
      this.conversation.add({ type: 'preferences', thinking: oneOf(THINKING_LEVELS, value, 'thinking level') });
    } else {
      // Some providers put the id in the URL's path, so it must not be able to lead to another endpoint.
      if (typeof value !== 'string' || !/^(?!.*\.\.)[\w@][\w.:/@+-]{0,199}$/.test(value)) {
        throw new UserError('That is not a model id.', '/model lists them.');
      }
      const choice = this.model();
      await requireListed(choice, value);
      this.conversation.add({ type: 'preferences', model: { provider: choice.providerName, id: value } });
    }
  }

  modes(): SessionModeState {
    return {
      currentModeId: this.mode,
      availableModes: MODES.filter(({ id }) => !this.options.readOnly || id === 'read-only'),
    };
  }

  configOptions(): SessionConfigOption[] {
    const choice = this.model();
    const models = new Set(
      [choice.model, choice.provider.model, ...rememberedModels(choice)].filter((id) => id !== undefined),
    );
    const select = (
      id: string,
      name: string,
      category: string,
      currentValue: string,
      values: Iterable<string>,
    ): SessionConfigOption => ({
      type: 'select',
      id,
      name,
      category,
      currentValue,
      options: [...values].map((value) => ({ value, name: value })),
    });
    return [
      select(
        'mode',
        'Mode',
        'mode',
        this.mode,
        this.modes().availableModes.map(({ id }) => id),
      ),
      ...(choice.model ? [select('model', 'Model', 'model', choice.model, models)] : []),
      select('thinking', 'Thinking', 'thought_level', this.thinking, THINKING_LEVELS),
    ];
  }
}
