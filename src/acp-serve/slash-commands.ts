import type { AvailableCommand, ContentBlock } from '@agentclientprotocol/sdk';
import { errorMessage } from '../base/errors.ts';
import type { Client } from './client.ts';
import { compact } from './compaction.ts';
import type { Conversation } from './conversation/conversation.ts';
import { listModels } from './models/list.ts';
import type { Model } from './models/model.ts';
import type { Permissions } from './permissions.ts';
import type { Preferences } from './preferences.ts';
import type { Changes } from './workspace/changes.ts';

export interface CommandContext {
  conversation: Conversation;
  preferences: Preferences;
  permissions: Permissions;
  changes: Changes;
  client: Client;
  model(): Model;
}

interface SlashCommand extends AvailableCommand {
  /** Gives what to tell the user. */
  run(argument: string, context: CommandContext, signal: AbortSignal): Promise<string>;
}

const bullets = (items: readonly string[]): string => items.map((item) => `- \`${item}\``).join('\n');

export async function announcePreferences({ client, preferences }: CommandContext): Promise<void> {
  await client.show({ sessionUpdate: 'current_mode_update', currentModeId: preferences.mode });
  await client.show({ sessionUpdate: 'config_option_update', configOptions: preferences.configOptions() });
}

/** The app has no controls for modes or options, so each has a command. */
function preferenceCommand(
  name: string,
  description: string,
  choices?: (preferences: Preferences) => Promise<string>,
): SlashCommand {
  return {
    name,
    description,
    input: { hint: `a ${name}; nothing to see the choices` },
    async run(argument, context) {
      if (argument) await context.preferences.set(name, argument);
      const listed = argument ? '' : await choices?.(context.preferences);
      await announcePreferences(context);
      const option = context.preferences.configOptions().find(({ id }) => id === name);
      const values =
        option?.type === 'select' ? option.options.flatMap((each) => ('value' in each ? each.value : [])) : [];
      const current = `${option?.name ?? name}: \`${option?.currentValue ?? 'none'}\``;
      return argument ? current : `${current}\n\n${listed || bullets(values)}`;
    },
  };
}

const COMMANDS: readonly SlashCommand[] = [
  {
    name: 'compact',
    description: 'Summarise the conversation to make room',
    run: async (_, { conversation, model }, signal) =>
      (await compact(conversation, 0, model(), signal))
        ? 'The conversation was summarised.'
        : 'There is nothing to summarise yet.',
  },
  {
    name: 'undo',
    description: "Take back the last turn's file changes",
    async run(_, { changes, conversation, permissions }) {
      permissions.requireWritable();
      const { restored, left } = await changes.exclusively(() => changes.undo());
      if (restored.length > 0) {
        const text = `[The user undid your last changes to: ${restored.join(', ')}]`;
        conversation.add({ type: 'prompt', parts: [{ type: 'text', text }], hidden: true });
      }
      const report = [
        restored.length > 0 && `Undone:\n${bullets(restored)}`,
        left.length > 0 && `Left alone, because they have changed since or were too large to keep:\n${bullets(left)}`,
      ];
      return report.filter(Boolean).join('\n\n') || 'There is nothing to undo.';
    },
  },
  preferenceCommand('model', 'Show or change the model', (preferences) =>
    listModels(preferences.model()).then(bullets, errorMessage),
  ),
  preferenceCommand('mode', 'Show or change what needs your permission'),
  preferenceCommand('thinking', 'Show or change how hard the model thinks'),
];

export const AVAILABLE_COMMANDS: AvailableCommand[] = COMMANDS.map(({ run: _, ...command }) => command);

/** Runs the prompt as a command, if it is one. Anything else that starts with a slash is for the model. */
export async function runSlashCommand(
  prompt: readonly ContentBlock[],
  context: CommandContext,
  signal: AbortSignal,
): Promise<boolean> {
  const [first, ...rest] = prompt;
  const [, name, argument = ''] =
    (first?.type === 'text' && rest.length === 0 && /^\/(\w+)(?:\s+(.*))?$/s.exec(first.text.trim())) || [];
  const command = COMMANDS.find((each) => each.name === name?.toLowerCase());
  if (command) await context.client.say(await command.run(argument, context, signal));
  return command !== undefined;
}
