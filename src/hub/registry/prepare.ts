import { realPath } from '../../base/paths.ts';
import { findNamedPaths } from '../../child/sandbox/named-paths.ts';
import { type Entry, requireValid } from './entry.ts';

export const union = (...lists: (readonly string[] | undefined)[]): string[] => [
  ...new Set(lists.flatMap((list) => list ?? [])),
];

/** Makes a new entry runnable from anywhere, and grants it the existing paths that its command line names. */
export function withNamedPaths(entry: Entry, launchDirectory: string): Entry {
  if (entry.command === undefined) return requireValid(entry);
  const directory = entry.directory && realPath(entry.directory);
  const named = findNamedPaths([entry.command, ...(entry.args ?? [])], directory ?? launchDirectory, entry.readPaths);
  const [command, ...args] = named.command;
  if (entry.sandbox === false) return requireValid({ ...entry, command, args, directory });
  const allowPaths = union(entry.allowPaths, named.writable);
  const readPaths = union(entry.readPaths, named.readable, directory ? [directory] : []).filter(
    (path) => !allowPaths.includes(path),
  );
  return requireValid({ ...entry, command, args, directory, allowPaths, readPaths });
}
