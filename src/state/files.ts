import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, errorMessage, UserError } from '../base/errors.ts';
import { decodeText } from '../base/utf8.ts';
import { keepStatePrivate } from './privacy.ts';

const REMEDIES: Record<string, string> = {
  ENOSPC: 'The disk is full: free some space and try again.',
  EDQUOT: 'Your disk quota is used up: free some space and try again.',
  EROFS: 'The file system is read-only: set THUNDERBOLT_HOME to a folder that you can write to.',
};

export function stateError(action: 'read' | 'write', path: string, error: unknown): UserError {
  const code = errorCode(error);
  return new UserError(
    `Cannot ${action} ${path} (${code ?? errorMessage(error)}).`,
    REMEDIES[code ?? ''] ?? 'Check its owner, permissions and type, or set THUNDERBOLT_HOME to another folder.',
    { cause: error },
  );
}

/** The file's bytes, or `undefined` if there is no such file. */
export function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw stateError('read', path, error);
  }
}

/** As `readIfPresent`, but a file in the state folder is made private first. */
export function readBytes(path: string): Buffer | undefined {
  keepStatePrivate(path);
  return readIfPresent(path);
}

/** As `readBytes`, for a file that must be UTF-8 text. */
export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && decodeText(bytes, path);
}

export function makePrivateFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw stateError('write', path, error);
  }
  keepStatePrivate(path);
}

/** Some programs, Go among them, leave folders in their caches that even the owner cannot empty. */
function makeFoldersWritable(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) makeFoldersWritable(join(path, entry.name));
  }
}

export function removeTree(path: string): void {
  try {
    makeFoldersWritable(path);
    rmSync(path, { recursive: true, force: true });
  } catch (error) {
    throw stateError('write', path, error);
  }
}

/** Replaces the file in one step, readable by its owner alone. */
export async function writePrivate(path: string, content: string | Buffer, mode = 0o600): Promise<void> {
  makePrivateFolder(dirname(path));
  const { writeFileSync } = await import('atomically');
  try {
    // The library retries "permission denied" until its timeout, which helps only with Windows' virus scanners.
    writeFileSync(path, content, { mode, timeout: process.platform === 'win32' ? 1000 : 0 });
  } catch (error) {
    throw stateError('write', path, error);
  }
}
