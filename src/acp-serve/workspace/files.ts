import { randomBytes } from 'node:crypto';
import fs, { constants, type Dirent, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode, UserError } from '../../base/errors.ts';
import { formatSize } from '../../base/units.ts';
import { limits } from '../limits.ts';
import { peek } from './real-path.ts';
import type { Place } from './workspace.ts';

// All of this is synchronous, so that nothing else in the process runs between a path's check and its use.

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'has a file where a folder should be',
  ENOTEMPTY: 'is not empty',
  EACCES: 'is closed to this user',
  EPERM: 'is closed to this user',
  ELOOP: 'has just turned into a link',
  ENOSPC: 'cannot be written, because the disk is full',
  EROFS: 'is on a read-only file system',
  ENAMETOOLONG: 'is too long a name',
};

export function fileError({ name }: Place, code: string): UserError {
  const remedy = code === 'ENOENT' ? 'Use list or glob to find the right path.' : 'Nothing was changed there.';
  return new UserError(`${name} ${CAUSES[code] ?? `cannot be used (${code})`}.`, remedy);
}

/**
 * Runs `use` with a path to the folder. On Linux that path goes through an open descriptor, so another process
 * cannot redirect it by swapping a folder for a link after the check.
 */
function inFolder<T>(folder: string, place: Place, use: (pinned: string) => T): T {
  let descriptor: number | undefined;
  try {
    if (process.platform !== 'linux') return use(folder);
    descriptor = fs.openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY);
    const pinned = `/proc/self/fd/${descriptor}`;
    if (fs.readlinkSync(pinned) !== folder) throw fileError(place, 'ELOOP');
    return use(pinned);
  } catch (error) {
    const code = errorCode(error);
    throw code ? fileError(place, code) : error;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Runs `use` with a path to the place whose folder is pinned as `inFolder` describes. */
export function atPlace<T>(place: Place, use: (path: string) => T): T {
  return inFolder(dirname(place.real), place, (folder) => use(join(folder, basename(place.real))));
}

/** Throws unless it is a regular file: opening a FIFO blocks, and opening a device can have effects. */
export function requireOrdinary(place: Place, stats: Stats): void {
  if (stats.isDirectory()) throw new UserError(`${place.name} is a folder.`, 'Name a file; list shows them.');
  if (!stats.isFile()) {
    throw new UserError(`${place.name} is not an ordinary file.`, 'Pipes, sockets and devices are refused.');
  }
}

/** The whole file, or only its first bytes. */
export function readFile(place: Place, firstBytes?: number): Buffer {
  return atPlace(place, (path) => {
    requireOrdinary(place, fs.lstatSync(path));
    const descriptor = fs.openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = fs.fstatSync(descriptor);
      requireOrdinary(place, stats);
      if (firstBytes !== undefined) {
        const head = Buffer.alloc(firstBytes);
        return head.subarray(0, fs.readSync(descriptor, head));
      }
      if (stats.size <= limits.file.size) return fs.readFileSync(descriptor);
      throw new UserError(
        `${place.name} is over the limit of ${formatSize(limits.file.size)}.`,
        'Search it with grep.',
      );
    } finally {
      fs.closeSync(descriptor);
    }
  });
}

export function readFolder(place: Place): Dirent[] {
  if (peek(place.real)?.isDirectory() === false) {
    throw new UserError(`${place.name} is not a folder.`, 'Use read for a file.');
  }
  return inFolder(place.real, place, (folder) => fs.readdirSync(folder, { withFileTypes: true }));
}

/** Replaces the file in one step. An existing file keeps its mode and, where we may set it, its owner. */
export function writeFile(place: Place, bytes: Buffer, mode?: number): void {
  atPlace(place, (path) => {
    const before = peek(path);
    // Renaming over a file would get round its being read-only.
    if (before) fs.accessSync(path, constants.W_OK);
    const temporary = join(dirname(path), `.thunderbolt-${randomBytes(6).toString('hex')}.tmp`);
    const finalMode = mode ?? before?.mode;
    const descriptor = fs.openSync(temporary, 'wx', finalMode === undefined ? 0o666 : 0o600);
    try {
      fs.writeFileSync(descriptor, bytes);
      if (before) keepOwner(descriptor, before);
      if (finalMode !== undefined) fs.fchmodSync(descriptor, finalMode & 0o777);
      fs.fsyncSync(descriptor);
      fs.renameSync(temporary, path);
    } finally {
      fs.closeSync(descriptor);
      fs.rmSync(temporary, { force: true });
    }
  });
}

function keepOwner(descriptor: number, { uid, gid }: Stats): void {
  try {
    fs.fchownSync(descriptor, uid, gid);
  } catch {
    // Only root may set another owner. For anyone else, the new file stays their own.
  }
}
