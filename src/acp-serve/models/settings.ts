import { UserError } from '../../base/errors.ts';
import { isLoopback } from '../../base/http.ts';
import type { Config } from '../../state/config.ts';
import { limits } from '../limits.ts';
import type { ModelFlags } from '../options.ts';
import { CUSTOM_PROVIDER, DEFAULT_PROVIDER, findProvider, type Provider } from './providers.ts';

export interface Key {
  value: string;
  /** Where it came from: a flag, a variable or the saved config. */
  source: string;
}

/** What is set so far, which may not be enough to call a model. */
export interface ModelChoice {
  providerName: string;
  provider: Provider;
  baseUrl: string | undefined;
  model: string | undefined;
  key: Key | undefined;
  window: number;
}

export interface ModelSettings extends ModelChoice {
  baseUrl: string;
  model: string;
}

export const OAUTH_VARIABLE = 'ANTHROPIC_OAUTH_TOKEN';
const SAVED = 'config.json';
export const RUN_CONFIG = 'On the host, run `thunderbolt config`';

function tidyBaseUrl(text: string): string {
  const url = text.trim();
  if (/^https?:\/\/[^/@?#]+(?:\/[^?#]*)?$/i.test(url) && URL.canParse(url)) {
    return new URL(url).href.replace(/\/+$/, '');
  }
  throw new UserError(
    'The base URL is not an http(s) URL without a password or a query.',
    'Give one such as http://localhost:11434/v1.',
  );
}

function keyFrom(source: string, text: string | undefined): Key | undefined {
  const value = text?.trim();
  return value ? { value, source } : undefined;
}

/** Where requests will go, and how that address was chosen. */
interface Destination {
  provider: Provider;
  baseUrl: string | undefined;
  /** Whether it is the address that the saved config leads to for this provider. */
  isSavedUrl: boolean;
  hasSavedKey: boolean;
  hasProviderFlag: boolean;
}

/** Whether the key in a provider's variable, such as OPENAI_API_KEY, may be sent to the destination. */
function maySendVariable({ provider, baseUrl, isSavedUrl, hasSavedKey, hasProviderFlag }: Destination): boolean {
  // Without an address, nothing is sent.
  if (!baseUrl) return true;
  // The custom provider has no address of its own, so its variable is for whichever the user gives.
  if (provider.baseUrl === undefined) return true;
  if (baseUrl === provider.baseUrl) return true;

  // From here on, the address is not the provider's. A key that was saved for it is the one meant for it.
  if (hasSavedKey) return false;
  // The user named the provider and the address together, in the saved config or on the command line.
  if (isSavedUrl) return true;
  if (hasProviderFlag) return true;
  return isLoopback(new URL(baseUrl));
}

function keyFromVariables(providerName: string, provider: Provider, environment: NodeJS.ProcessEnv): Key | undefined {
  const names = providerName === 'anthropic' ? [OAUTH_VARIABLE, provider.keyVariable] : [provider.keyVariable];
  return names.map((name) => keyFrom(name, environment[name])).find(Boolean);
}

/** A setting comes from the flag, then the environment, then the saved config, then the provider's defaults. */
export function chooseModel(flags: ModelFlags, config: Config, environment = process.env): ModelChoice {
  const savedName = config.provider?.toLowerCase() ?? DEFAULT_PROVIDER;
  const providerName = flags.provider?.trim().toLowerCase() ?? savedName;
  const provider = findProvider(providerName);
  // What was saved for one provider says nothing about another.
  const saved = providerName === savedName ? config : {};
  const savedUrl = saved.baseUrl ? tidyBaseUrl(saved.baseUrl) : provider.baseUrl;
  const baseUrl = flags.baseUrl ? tidyBaseUrl(flags.baseUrl) : savedUrl;
  const model = flags.model?.trim() || saved.model || provider.model;

  // A saved key goes only to the address that it was saved with.
  const isSavedUrl = baseUrl === savedUrl;
  const savedKey = isSavedUrl ? keyFrom(SAVED, saved.apiKey) : undefined;
  const mayUseVariable = maySendVariable({
    provider,
    baseUrl,
    isSavedUrl,
    hasSavedKey: savedKey !== undefined,
    hasProviderFlag: flags.provider !== undefined,
  });
  const variableKey = mayUseVariable ? keyFromVariables(providerName, provider, environment) : undefined;
  const key = keyFrom('--api-key', flags.apiKey) ?? variableKey ?? savedKey;

  const knownWindow = model === provider.model ? provider.window : undefined;
  const window = flags.contextWindow ?? knownWindow ?? limits.model.unknownWindow;
  return { providerName, provider, baseUrl, model, key, window };
}

/** Throws, with what to do on the host, unless the choice is enough to call a model. */
export function requireComplete(choice: ModelChoice): ModelSettings {
  const { providerName, provider, baseUrl, model, key } = choice;
  if (!baseUrl || !model) {
    throw new UserError(
      `${providerName} needs a base URL and a model.`,
      `${RUN_CONFIG}, or pass --base-url and --model.`,
    );
  }
  if (!key && providerName !== CUSTOM_PROVIDER) {
    throw new UserError(
      `No API key is set for ${providerName} at ${new URL(baseUrl).host}.`,
      `${RUN_CONFIG}, or start the bridge with ${provider.keyVariable} set.`,
    );
  }
  if (key && !/^[!-~]+$/.test(key.value)) {
    throw new UserError(`The key from ${key.source} has spaces or unusual characters.`, 'Copy it again.');
  }
  return { ...choice, baseUrl, model };
}
