import { isDeepStrictEqual } from 'node:util';
import { findNodeAtLocation, type Node } from 'jsonc-parser';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { readText, removeTree, writePrivate } from '../../state/files.ts';
import { withLock } from '../../state/lock.ts';
import { statePath } from '../../state/paths.ts';
import { describeIssue, type Entry, entrySchema, fileNameOf, isNamed, nameKey, withoutBlanks } from './entry.ts';
import { parseJsonDocument } from './jsonc.ts';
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

/** The text with its list replaced. An entry that is unchanged keeps its own text, and each the comments before it. */
function rewrite(text: string, list: Node, before: readonly Entry[], after: readonly Entry[]): string {
  const nodes = list.children ?? [];
  const gapBefore = (index: number): string => {
    const previous = nodes[index - 1];
    const gap = text.slice(
      previous ? previous.offset + previous.length : list.offset + 1,
      nodes[index]?.offset ?? list.offset + list.length - 1,
    );
    return gap.replace(/\/\/.*|\/\*[\s\S]*?\*\/|,/g, (token) => (token === ',' ? '' : token));
  };
  const items = after.map((entry) => {
    const index = before.findIndex(isNamed(entry.name));
    const node = nodes[index];
    const isUnchanged = node && isDeepStrictEqual(withoutBlanks(entry), withoutBlanks({ ...before[index] }));
    const body = isUnchanged
      ? text.slice(node.offset, node.offset + node.length)
      : JSON.stringify(entry, null, 2).replaceAll('\n', '\n    ');
    return (node ? gapBefore(index) : '\n    ') + body;
  });
  return `${text.slice(0, list.offset)}[${items.join(',')}${gapBefore(nodes.length).trimEnd()}\n  ]${text.slice(list.offset + list.length)}`;
}

/** Opens the vault for sealing, having made sure that its key is the one that sealed the rest. */
export async function openVaultFor(entries: readonly Entry[]): Promise<Vault> {
  const sealed = entries.find((entry) => hasSealed(JSON.stringify(entry)));
  if (sealed) await revealed(sealed);
  return Vault.open(!sealed);
}

/** Applies a change under a lock, and seals whatever secret is in the clear, also one that was typed into the file. */
export function updateRegistry(
  change: (entries: Entry[]) => Entry[],
  knownSecrets: readonly string[] = [],
): Promise<void> {
  return withLock('registry', async () => {
    const text = readText(registryPath()) ?? EMPTY;
    const { entries: before, list } = parseRegistry(text);
    const changed = change([...before]);
    const vault = changed.some((entry) => secretsIn(entry, knownSecrets).length > 0)
      ? await openVaultFor(changed)
      : undefined;
    const after = changed.map((entry) =>
      vault ? hideSecrets(entry, (secret) => vault.seal(secret), knownSecrets) : entry,
    );
    const updated = rewrite(text, list, before, after);
    parseRegistry(updated);
    await writePrivate(registryPath(), updated);
  });
}

/** Deletes all that a server has stored, so that nothing passes to a later one of its name. */
export function forgetServer(name: string): void {
  for (const path of [tokensPath(name), sandboxHome(name)]) removeTree(path);
}
