import { UserError } from '../../base/errors.ts';
import { readFile } from '../workspace/files.ts';
import { peek } from '../workspace/real-path.ts';
import { isPrivateKey, KEY_SIGNATURE_LENGTH } from '../workspace/sensitive.ts';
import type { Place } from '../workspace/workspace.ts';
import type { ToolContext } from './tool.ts';

export function holdsSecrets(place: Place): boolean {
  return (
    place.hasSecretName || (peek(place.real)?.isFile() === true && isPrivateKey(readFile(place, KEY_SIGNATURE_LENGTH)))
  );
}

/** Asks before a file that may hold secrets is read, or changed in a way that could reveal it. */
export async function permitIfSecret(place: Place, { permit }: ToolContext): Promise<void> {
  if (!holdsSecrets(place)) return;
  await permit(
    { kind: 'secret', scope: `access to ${place.name}` },
    { title: `Access ${place.name}, which may hold secrets` },
  );
}

export function changedMeanwhile({ name }: Place): UserError {
  return new UserError(
    `${name} has been changed by someone else, and that change would be lost.`,
    'Read it again first.',
  );
}

/** Throws if the path now leads elsewhere: the user's permission was for the file that they were shown. */
export function requireSamePlace(before: Place, now: Place): Place {
  if (before.real === now.real) return now;
  throw new UserError(`${before.name} now leads somewhere else.`, 'Nothing was done. Look again first.');
}
