import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, relative, resolve, sep } from 'node:path';

export function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== '..' && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

export const absolutePath = (text: string): string => resolve(expandTilde(text));

/** With its links resolved, if it exists. */
export function realPath(text: string): string {
  const path = absolutePath(text);
  return existsSync(path) ? realpathSync(path) : path;
}

/** For paths that arrive without a shell, from config files and service files. */
export function expandTilde(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}
