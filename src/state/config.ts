import Conf from 'conf';
import { UserError } from '../base/errors.ts';
import { makePrivateFolder, stateError } from './files.ts';
import { stateFolder, statePath } from './paths.ts';

export interface Config {
  provider?: string | undefined;
  model?: string | undefined;
  apiKey?: string | undefined;
  baseUrl?: string | undefined;
}

const KEYS = ['provider', 'model', 'apiKey', 'baseUrl'] as const;

export const configPath = (): string => statePath('config.json');

function parseConfig(text: string): Config {
  try {
    const config = JSON.parse(text.trim() || '{}');
    if (config.constructor === Object && KEYS.every((key) => typeof (config[key] ?? '') === 'string')) return config;
  } catch {
    // The parser's message quotes the file, key and all.
  }
  throw new UserError(
    `${configPath()} is not a JSON object with text for ${KEYS.join(', ')}.`,
    'Correct it, or delete it and run `thunderbolt config`.',
  );
}

function withStore<T>(action: 'read' | 'write', use: (store: Conf<Config>) => T): T {
  makePrivateFolder(stateFolder());
  try {
    return use(new Conf<Config>({ cwd: stateFolder(), configFileMode: 0o600, deserialize: parseConfig }));
  } catch (error) {
    throw error instanceof UserError ? error : stateError(action, configPath(), error);
  }
}

export function readConfig(): Config {
  const stored = withStore('read', ({ store }) => store);
  return Object.fromEntries(KEYS.map((key) => [key, stored[key]?.trim() || undefined]));
}

/** Members that this version does not know are kept. */
export function writeConfig(config: Config): void {
  withStore('write', (store) => {
    store.store = { ...store.store, ...config };
  });
}
