import Conf from 'conf';
import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { UserError } from '../base/errors.ts';
import { placeAt } from '../base/json-syntax.ts';
import { makePrivateFolder, readText, stateError } from './files.ts';
import { parseJson } from './json-file.ts';
import { stateFolder, statePath } from './paths.ts';

export interface Config {
  provider?: string | undefined;
  model?: string | undefined;
  apiKey?: string | undefined;
  baseUrl?: string | undefined;
}

const KEYS = ['provider', 'model', 'apiKey', 'baseUrl'] as const;
const REMEDY = 'Correct it, or delete it and run `thunderbolt config`.';

export const configPath = (): string => statePath('config.json');

function wrongType(text: string, location: string[], problem: string): UserError {
  const root = parseTree(text);
  const offset = (root && findNodeAtLocation(root, location)?.offset) ?? 0;
  return new UserError(`${configPath()}, ${placeAt(text, offset)}: ${problem}.`, REMEDY);
}

/** All that the file holds, including members that this version does not know. */
function readStored(): Config {
  const text = readText(configPath());
  if (!text?.trim()) return {};
  const stored = parseJson(text, configPath(), REMEDY);
  if (typeof stored !== 'object' || stored === null || Array.isArray(stored)) {
    throw wrongType(text, [], 'this is not a JSON object');
  }
  const config: Config = stored;
  for (const key of KEYS) {
    if (typeof (config[key] ?? '') !== 'string') throw wrongType(text, [key], `"${key}" must be text in double quotes`);
  }
  return config;
}

export function readConfig(): Config {
  const stored = readStored();
  return Object.fromEntries(KEYS.map((key) => [key, stored[key]?.trim() || undefined]));
}

export function writeConfig(config: Config): void {
  makePrivateFolder(stateFolder());
  try {
    // The library's own reading would garble a file that is not UTF-8.
    new Conf<Config>({ cwd: stateFolder(), configFileMode: 0o600, deserialize: readStored }).store = {
      ...readStored(),
      ...config,
    };
  } catch (error) {
    throw error instanceof UserError ? error : stateError('write', configPath(), error);
  }
}
