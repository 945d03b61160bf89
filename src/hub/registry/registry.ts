import { findNodeAtLocation, type Node } from 'jsonc-parser';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { readText, removeTree, writePrivate } from '../../state/files.ts';
import { withLock } from '../../state/lock.ts';
import { statePath } from '../../state/paths.ts';
import { describeIssue, type Entry, entrySchema, fileNameOf, isNamed, nameKey } from './entry.ts';
import { parseJsonDocument } from './jsonc.ts';
import { replaceList } from './registry-text.ts';
import { hasSealed, hideSecrets, revealed, secretsIn, Vault } from './vault.ts';

const VERSION = 1;
const EMPTY = `{\n  "version": ${VERSION},\n  "servers": []\n}\n`;

const fileSchema = z.strictObject({
  version: z.literal(VERSION, `must be ${VERSION}; a newer file needs a newer thunderbolt`),
  servers: z.array(entrySchema).superRefine((servers, context) => {
    const names = servers.map(({ name }) => nameKey(name));
    const index = names.findIndex((name, at) => names.indexOf(name) < at);
    if (index >= 0) context.addIssue({ code: 'custom', message: 'is in use twice', path: [index, 'name'] });
  }),
});

export const registryPath = (): string => statePath('mcp', 'servers.json');
export const tokensPath = (name: string): string => statePath('mcp', 'tokens', `${fileNameOf(name)}.json`);
export const sandboxHome = (name: string, owner?: string): string => statePath('homes', fileNameOf(name, owner));

function parseRegistry(text: string): { entries: Entry[]; list: Node } {
  const { value, root, placeOf } = parseJsonDocument(text, registryPath());
  const { data, error } = fileSchema.safeParse(value);
  if (data) return { entries: data.servers, list: findNodeAtLocation(root, ['servers']) as Node };
  const problems = error.issues.map(
    (issue) => `${placeOf(issue.path)} (${issue.path.join('.')}): ${describeIssue(issue)}`,
  );
  throw new UserError(`${registryPath()}, ${problems.join('; ')}.`, 'Correct it; nothing was changed.');
}

export function readRegistry(): Entry[] {
  return parseRegistry(readText(registryPath()) ?? EMPTY).entries;
}

export function findEntry(entries: readonly Entry[], name: string): Entry {
  const entry = entries.find(isNamed(name));
  if (!entry) throw new UserError(`There is no server "${name}".`, '`thunderbolt mcp list` shows them.');
  return entry;
}

/** Opens the vault for sealing. Throws unless its key opens what is sealed already, so that one key opens all. */
export async function openVaultFor(entries: readonly Entry[]): Promise<Vault> {
  const sealedEntry = entries.find((entry) => hasSealed(JSON.stringify(entry)));
  if (!sealedEntry) return Vault.open({ mayCreateKey: true });
  await revealed(sealedEntry);
  return Vault.open({ mayCreateKey: false });
}

/** Seals every secret that is in the clear. The vault is opened only if there is one, as opening may create a key. */
async function sealSecrets(entries: Entry[], knownSecrets: readonly string[]): Promise<Entry[]> {
  const hasClearSecret = (entry: Entry): boolean => secretsIn(entry, knownSecrets).length > 0;
  if (!entries.some(hasClearSecret)) return entries;
  const vault = await openVaultFor(entries);
  const seal = (secret: string): string => vault.seal(secret);
  return entries.map((entry) => hideSecrets(entry, seal, knownSecrets));
}

/** Applies a change under a lock, and seals all secrets, including those that were typed into the file. */
export function updateRegistry(
  change: (entries: Entry[]) => Entry[],
  knownSecrets: readonly string[] = [],
): Promise<void> {
  return withLock('registry', async () => {
    const text = readText(registryPath()) ?? EMPTY;
    const { entries: before, list } = parseRegistry(text);
    const after = await sealSecrets(change([...before]), knownSecrets);
    const updated = replaceList(text, list, before, after);
    // Throws rather than store a file that could not be read back.
    parseRegistry(updated);
    await writePrivate(registryPath(), updated);
  });
}

/** Deletes all that a server has stored, so that a later server of the same name does not inherit it. */
export function forgetServer(name: string): void {
  for (const path of [tokensPath(name), sandboxHome(name)]) removeTree(path);
}
