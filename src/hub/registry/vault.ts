import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { UserError } from '../../base/errors.ts';
import { createRedactor, MASK, secretsOf } from '../../base/secrets.ts';
import { statePath } from '../../state/paths.ts';
import { loadOrCreateSecret } from '../../state/secret-file.ts';
import { type Entry, mapTexts } from './entry.ts';

// A secret is stored in place, as ${sealed:<base64url of nonce, tag and AES-256-GCM ciphertext>}.

const KEY_VARIABLE = 'THUNDERBOLT_SECRET_KEY';

const SEALED = /\$\{sealed:([\w-]+)\}/g;
const NONCE_LENGTH = 12;
const TAG_LENGTH = 16;

const keyPath = (): string => statePath('mcp', 'key');
export const hasSealed = (text: string): boolean => text.includes('${sealed:');

function wrongKey(): UserError {
  return new UserError(
    'The stored secrets do not open with this key.',
    `Restore ${keyPath()} or ${KEY_VARIABLE}, or remove and add those servers again.`,
  );
}

export class Vault {
  private constructor(private readonly key: Buffer) {}

  /** A key is made only while nothing is sealed, since a second one would leave half of the secrets unreadable. */
  static async open({ mayCreateKey }: { mayCreateKey: boolean }): Promise<Vault> {
    const given = process.env[KEY_VARIABLE]?.trim();
    if (!given && !mayCreateKey && !existsSync(keyPath())) throw wrongKey();
    const text =
      given || (await loadOrCreateSecret(keyPath(), 'Restore it from a backup: the stored secrets need it.'));
    if (/^[0-9a-f]{64}$/i.test(text)) return new Vault(Buffer.from(text, 'hex'));
    if (/^[\w+/-]{43}=?$/.test(text)) return new Vault(Buffer.from(text, 'base64'));
    throw new UserError(`${KEY_VARIABLE} is not 32 bytes in hex or base64.`, 'Make one with `openssl rand -hex 32`.');
  }

  seal(secret: string): string {
    const nonce = randomBytes(NONCE_LENGTH);
    const cipher = createCipheriv('aes-256-gcm', this.key, nonce);
    const ciphertext = Buffer.concat([cipher.update(secret), cipher.final()]);
    return `\${sealed:${Buffer.concat([nonce, cipher.getAuthTag(), ciphertext]).toString('base64url')}}`;
  }

  unseal(text: string, onSecret?: (secret: string) => void): string {
    return text.replace(SEALED, (_, encoded: string) => {
      const secret = this.decrypt(Buffer.from(encoded, 'base64url'));
      onSecret?.(secret);
      return secret;
    });
  }

  private decrypt(bytes: Buffer): string {
    try {
      const decipher = createDecipheriv('aes-256-gcm', this.key, bytes.subarray(0, NONCE_LENGTH), {
        authTagLength: TAG_LENGTH,
      });
      decipher.setAuthTag(bytes.subarray(NONCE_LENGTH, NONCE_LENGTH + TAG_LENGTH));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_LENGTH + TAG_LENGTH)), decipher.final()]).toString();
    } catch {
      throw wrongKey();
    }
  }
}

/** Hides every variable and header, and whatever in the arguments or the URL is, or looks like, a credential. */
export function hideSecrets(entry: Entry, hide: (secret: string) => string, known: readonly string[] = []): Entry {
  const embedded = [...known, ...secretsOf([...(entry.args ?? []), entry.url ?? ''], {})].filter(
    (secret) => secret && !hasSealed(secret),
  );
  const pattern = embedded.sort((a, b) => b.length - a.length).map((secret) => secret.replace(/\W/g, '\\$&'));
  const secretParts = new RegExp(pattern.join('|'), 'g');
  return mapTexts(entry, (text, isSecret) => {
    if (hasSealed(text)) return text;
    if (isSecret) return hide(text);
    return pattern.length > 0 ? text.replace(secretParts, hide) : text;
  });
}

/** The entry as it may be shown. */
export function masked(entry: Entry, known: readonly string[] = []): Entry {
  const redact = createRedactor(known);
  return mapTexts(
    hideSecrets(entry, () => MASK),
    (text, isSecret) => (isSecret ? MASK : redact(text.replace(SEALED, MASK))),
  );
}

/** What `hideSecrets` would hide. */
export function secretsIn(entry: Entry, known: readonly string[] = []): string[] {
  const secrets: string[] = [];
  const note = (secret: string): string => {
    secrets.push(secret, secret.replace(/^(?:Bearer|Basic) +/i, ''));
    return secret;
  };
  hideSecrets(entry, note, known);
  return secrets;
}

/** The entry with its secrets in the clear, and a list of them for keeping them out of logs. */
export async function revealed(entry: Entry, mayUnseal = true): Promise<{ entry: Entry; secrets: string[] }> {
  const vault = mayUnseal && hasSealed(JSON.stringify(entry)) ? await Vault.open({ mayCreateKey: false }) : undefined;
  const secrets: string[] = [];
  const clear = mapTexts(entry, (text) => vault?.unseal(text, (secret) => secrets.push(secret)) ?? text);
  return { entry: clear, secrets: [...secrets, ...secretsIn(clear)] };
}
