import { randomBytes } from 'node:crypto';
import { UserError } from '../base/errors.ts';
import { readText, writePrivate } from './files.ts';
import { makePrivate } from './privacy.ts';

function readSecret(path: string, shape: RegExp, remedy: string): string | undefined {
  const secret = readText(path)?.trim();
  if (secret === undefined) return undefined;
  if (!shape.test(secret)) throw new UserError(`${path} is damaged.`, remedy);
  // For a --token-file outside the state folder. It comes after the check, so that a mistyped path changes nothing.
  makePrivate(path);
  return secret;
}

export function randomSecret(): string {
  return randomBytes(32).toString('hex');
}

/** The secret in the file; 256 random bits in hex are put there on first use. A damaged file is never replaced. */
export async function loadOrCreateSecret(path: string, remedy: string, shape = /^[0-9a-f]{64}$/i): Promise<string> {
  const stored = readSecret(path, shape, remedy);
  if (stored !== undefined) return stored;
  const { withLock } = await import('./lock.ts');
  return withLock('secrets', async () => {
    const storedMeanwhile = readSecret(path, shape, remedy);
    if (storedMeanwhile !== undefined) return storedMeanwhile;
    const secret = randomSecret();
    await writePrivate(path, `${secret}\n`);
    return secret;
  });
}
