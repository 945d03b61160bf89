import { UserError } from '../base/errors.ts';
import { whyNotJson } from '../base/json-syntax.ts';
import { readText, writePrivate } from './files.ts';

const VERSION = 1;

/** JSON.parse, with an error that names the line and does not quote the file. */
export function parseJson(text: string, path: string, remedy: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new UserError(`${path} is damaged at ${whyNotJson(text)}.`, remedy);
  }
}

/** Reads a file that `writeJson` wrote. It must have the members of `empty`, which stands in for a missing file. */
export function readJson<T extends object>(path: string, empty: T, remedy: string): T {
  const text = readText(path);
  if (text === undefined) return empty;
  const stored = parseJson(text, path, remedy) as Record<string, unknown> | null;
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
