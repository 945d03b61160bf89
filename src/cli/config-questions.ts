import { autocomplete, log, password, select, text } from '@clack/prompts';
import { listModels } from '../acp-serve/models/list.ts';
import { CUSTOM_PROVIDER, PROVIDERS } from '../acp-serve/models/providers.ts';
import { chooseModel, type ModelChoice } from '../acp-serve/models/settings.ts';
import type { ModelFlags } from '../acp-serve/options.ts';
import { errorMessage } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import type { Config } from '../state/config.ts';
import { answerTo } from './prompts.ts';

const required = (value = ''): string | undefined => (value.trim() ? undefined : 'This is needed.');

async function askModel(choice: ModelChoice): Promise<string> {
  const models = await listModels(choice).catch((error): string[] => {
    log.warn(printable(errorMessage(error)));
    return [];
  });
  const question = { message: 'Model', initialValue: choice.model };
  if (models.length === 0) return answerTo(text({ ...question, validate: required }));
  const options = models.map((value) => ({ value, label: printable(value) }));
  const initialValue = models.find((model) => model === choice.model);
  return answerTo(autocomplete({ ...question, initialValue, options, maxItems: 12 }));
}

/** The guided set-up. Its answers stand for the flags of `thunderbolt config`. */
export async function askForSettings(saved: Config): Promise<ModelFlags> {
  const options = Object.keys(PROVIDERS).map((value) => ({ value }));
  const provider = await answerTo(select({ message: 'Provider', options, initialValue: saved.provider }));
  const isCustom = provider === CUSTOM_PROVIDER;
  const initialValue = chooseModel({ provider }, saved).baseUrl ?? 'http://localhost:11434/v1';
  const baseUrl = isCustom
    ? await answerTo(text({ message: 'Base URL', initialValue, validate: required }))
    : undefined;
  const { key } = chooseModel({ provider, baseUrl }, saved);
  const ifEmpty = key ? ` (Enter to use the one from ${key.source})` : isCustom ? ' (Enter for none)' : '';
  const apiKey = await answerTo(password({ message: `API key${ifEmpty}`, validate: ifEmpty ? undefined : required }));
  return { provider, baseUrl, apiKey, model: await askModel(chooseModel({ provider, baseUrl, apiKey }, saved)) };
}
