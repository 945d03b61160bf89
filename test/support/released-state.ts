import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HubMachine } from './hub.ts';
import { ROOT } from './machine.ts';

// Unpacks test/fixtures/released-state. The hashes and the cipher here are those of commit 24d41b8. They import nothing
// from src, so that a change of format there cannot carry the fixture along with it.

const SNAPSHOT: Record<string, { mode: string; lines?: string[] }> = JSON.parse(
  readFileSync(join(ROOT, 'test/fixtures/released-state/home.json'), 'utf8'),
);
const contentOf = (path: string) => SNAPSHOT[path].lines.join('\n');

/** Where and when the snapshot was made. */
const ORIGINAL = {
  home: '/home/user',
  node: '/usr/bin/node',
  backend: 'http://127.0.0.1:45259',
  tracker: 'http://127.0.0.1:37607',
  model: 'http://127.0.0.1:45387/v1',
  knockedAt: 1799067965922,
  guestExpires: '2027-02-03T13:06:03.738Z',
};

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

/** All that differs from one unpacking to the next: the facts themselves, and the hashes that were made of them. */
function textsOf(facts: typeof ORIGINAL) {
  const project = `${facts.home}/project`;
  const trustedFiles = ['.mcp.json', 'toolbox.mjs'].map((name) => {
    const content = contentOf(`project/${name}`);
    return `${project}/${name}\0${content.length}\0${content}`;
  });
  return {
    ...facts,
    conversationFolder: sha256(project).slice(0, 24),
    projectDigest: sha256(trustedFiles.join('')),
    projectServerHome: sha256(`${project}\0local`).slice(0, 16),
    bridgeHome: sha256(`${project}\0node\0toolbox.mjs`).slice(0, 16),
    accountKey: sha256(`${facts.backend}/v1 token-a`),
  };
}

/** Changes the text within sealed secrets. One that needs no change keeps the bytes that the release wrote. */
function changeSealed(text: string, change: (secret: string) => string) {
  const key = Buffer.from(contentOf('.thunderbolt/mcp/key').trim(), 'hex');
  return text.replace(/(?<=\$\{sealed:)[\w-]+/g, (encoded) => {
    const bytes = Buffer.from(encoded, 'base64url');
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(12, 28));
    const secret = Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString();
    if (change(secret) === secret) return encoded;
    const nonce = randomBytes(12);
    const cipher = createCipheriv('aes-256-gcm', key, nonce);
    const ciphertext = Buffer.concat([cipher.update(change(secret)), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), ciphertext]).toString('base64url');
  });
}

/** A machine whose user ran 24d41b8 until a moment ago, against the servers at these URLs, and has since upgraded. */
export function releasedMachine(urls: { backend: string; tracker: string; model: string }) {
  const machine = new HubMachine();
  const guestExpires = new Date(Date.now() + 3_600_000).toISOString();
  const before = textsOf(ORIGINAL);
  const now = textsOf({ ...urls, home: machine.folder, node: process.execPath, knockedAt: Date.now(), guestExpires });
  const replacements = new Map(Object.keys(before).map((name) => [`${before[name]}`, `${now[name]}`]));
  const pattern = new RegExp([...replacements.keys()].map((text) => text.replaceAll('.', '\\.')).join('|'), 'g');
  const relocate = (text: string) => text.replace(pattern, (found) => replacements.get(found));

  for (const [name, { mode, lines }] of Object.entries(SNAPSHOT)) {
    const path = join(machine.folder, relocate(name));
    if (lines) writeFileSync(path, changeSealed(relocate(contentOf(name)), relocate));
    else mkdirSync(path);
    chmodSync(path, Number.parseInt(mode, 8));
  }
  // The upgrade puts this version's package where the services' units expect the old one.
  for (const [name, target] of [
    ['.local/lib/node_modules/thunderbolt', ROOT],
    ['.local/bin/node', process.execPath],
  ]) {
    mkdirSync(dirname(join(machine.folder, name)), { recursive: true });
    symlinkSync(target, join(machine.folder, name));
  }
  machine.home = join(machine.folder, '.thunderbolt');
  delete machine.env.THUNDERBOLT_HOME;
  return Object.assign(machine, { project: join(machine.folder, 'project'), guestExpires });
}
