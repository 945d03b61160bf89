import { chmodSync, type Stats, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isWithin, realPath } from '../base/paths.ts';
import { stateFolder } from './paths.ts';

// A backup, a copy or an editor can bring a file back readable by everyone, so its mode is checked at each use.

const OWNER_BITS = 0o700;
const GROUP_AND_OTHER_BITS = 0o077;
const STICKY_BIT = 0o1000;

/** THUNDERBOLT_HOME can name a folder such as /tmp or the home itself, which other programs need as it is. */
function isSharedFolder(path: string, { mode }: Stats): boolean {
  if (mode & STICKY_BIT) return true;
  return isWithin(realPath(path), realPath('~'));
}

function mayChangeMode(path: string, stats: Stats): boolean {
  // Root could change another user's file, but must not. Windows has neither user ids nor these modes.
  if (stats.uid !== process.geteuid?.()) return false;
  if (stats.isDirectory()) return !isSharedFolder(path, stats);
  // A token file can be a pipe or a device, such as /dev/stdin.
  return stats.isFile();
}

/** Takes away all access but the owner's. For a link, it is the target that changes. */
export function makePrivate(path: string): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats || (stats.mode & GROUP_AND_OTHER_BITS) === 0) return;
    if (mayChangeMode(path, stats)) chmodSync(path, stats.mode & OWNER_BITS);
  } catch {
    // A secret on a read-only mount, as containers get them, must stay usable. `doctor` reports what stays open.
  }
}

/** Makes a path in the state folder private, with each folder from there down to it. Other paths are left alone. */
export function keepStatePrivate(path: string): void {
  const root = stateFolder();
  if (!isWithin(root, path)) return;
  makePrivate(path);
  if (dirname(path) !== path) keepStatePrivate(dirname(path));
}
