import { createPrivateKey, createPublicKey } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { statePath } from '../state/paths.ts';
import { loadOrCreateSecret } from '../state/secret-file.ts';
import type { NodeId } from './node-id.ts';

export interface Identity {
  secretKey: Buffer;
  nodeId: NodeId;
}

/** The default ACP bridge's identity is also the one that this machine dials as. */
export const MACHINE_IDENTITY = 'acp';

const ED25519_PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

/** Makes the key on first use. */
export async function loadIdentity(name: string): Promise<Identity> {
  const hex = await loadOrCreateSecret(
    statePath('iroh', name === MACHINE_IDENTITY ? 'identity' : `identity-${name}`),
    'It should hold a key of 64 hex digits. Restore it from a backup, or delete it for a new identity and pair again.',
  );
  const secretKey = Buffer.from(hex, 'hex');
  const key = createPrivateKey({ key: Buffer.concat([ED25519_PKCS8_PREFIX, secretKey]), format: 'der', type: 'pkcs8' });
  const { x = '' } = createPublicKey(key).export({ format: 'jwk' });
  return { secretKey, nodeId: Buffer.from(x, 'base64url').toString('hex') };
}

/** The names that have a key here. Nothing is created. */
export function identityNames(): string[] {
  const files = existsSync(statePath('iroh')) ? readdirSync(statePath('iroh')) : [];
  return files.flatMap((file) =>
    file === 'identity' ? MACHINE_IDENTITY : (/^identity-([\w-]+)$/.exec(file)?.[1] ?? []),
  );
}

/** The names of the identities beside the machine's own. */
export function otherIdentityNames(): string[] {
  return identityNames().filter((name) => name !== MACHINE_IDENTITY);
}

export async function ownNodeIds(): Promise<NodeId[]> {
  const identities = [
    await loadIdentity(MACHINE_IDENTITY),
    ...(await Promise.all(otherIdentityNames().map(loadIdentity))),
  ];
  return identities.map(({ nodeId }) => nodeId);
}
