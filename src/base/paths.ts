import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, relative, resolve, sep } from 'node:path';

/** Whether the path is the folder or lies inside it. Links are not followed. */
export function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== '..' && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

export const absolutePath = (text: string): string => resolve(expandTilde(text));

/** The absolute path, with its links resolved if it exists. */
export function realPath(text: string): string {
  const path = absolutePath(text);
  return existsSync(path) ? realpathSync(path) : path;
}

/** Expands a leading `~`, for paths from config and service files, which no shell has seen. */
export function expandTilde(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}
