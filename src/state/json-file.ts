import { UserError } from '../base/errors.ts';
import { readText, writePrivate } from './files.ts';

const VERSION = 1;

/** Reads a file that only the program writes. `empty` gives its members, and its content if it is missing. */
export function readJson<T extends object>(path: string, empty: T, remedy: string): T {
  const text = readText(path);
  if (text === undefined) return empty;
  let stored: Record<string, unknown> | undefined;
  try {
    stored = JSON.parse(text);
  } catch {
    // Reported below, without the parser's quotation of what may be a secret.
  }
  if (Number(stored?.version) > VERSION) {
    throw new UserError(`${path} is from a newer thunderbolt.`, 'Update this one.');
  }
  const isWhole = Object.entries(empty).every(([key, value]) => stored?.[key]?.constructor === value.constructor);
  if (stored?.version !== VERSION || !isWhole) throw new UserError(`${path} is damaged.`, remedy);
  return stored as T;
}

export function writeJson(path: string, content: object): Promise<void> {
  return writePrivate(path, `${JSON.stringify({ version: VERSION, ...content }, null, 2)}\n`);
}
