import {
  chmodSync,
  chownSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { HubMachine } from '../support/hub.ts';
import { Machine } from '../support/machine.ts';
import { Device } from '../support/peers.ts';

const [PHONE, LAPTOP] = [new Device().id, new Device().id];
const SECRET = 'hunter2-hunter2';
const ADD = ['mcp', 'add', 'new', '--no-sandbox', '--', 'cat'];
const CONFIGURE = ['config', '--provider', 'groq', '--api-key', 'new-key'];

const ENCODINGS = {
  'UTF-16': { line: 1, encode: (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le') },
  'UTF-16 with no mark': { line: 1, encode: (text: string) => Buffer.from(text.replace('é', 'e'), 'utf16le') },
  'Windows-1252': { line: 2, encode: (text: string) => Buffer.from(text, 'latin1') },
};
const server = `{"name": "a", "command": "café", "env": {"KEY": "${SECRET}"}}`;
const EDITED = [
  ['state/iroh/allowlist', `# mine\r\n${PHONE} René\r\n`, ['iroh', 'allow', LAPTOP]],
  ['state/iroh/revoked', `# mine\n${PHONE} René\n`, ['iroh', 'revoke', LAPTOP]],
  ['state/mcp/servers.json', `{"version": 1, "servers": [\n${server}]}`, ADD],
  ['state/config.json', `{"apiKey": "${SECRET}",\n"model": "café"}`, CONFIGURE],
  ['project/.mcp.json', `{"mcpServers":\n{"a": ${server}}}`, ['trust', '--yes']],
  ['project/editor.json', `{"mcpServers":\n{"a": ${server}}}`, ['mcp', 'import', 'editor.json']],
] as const;

async function expectRefusal(name: string, content: Buffer, args: readonly string[], message: string) {
  const machine = new Machine();
  putFiles(machine.folder, { [name]: content, 'project/README': '' });
  const { code, stdout, stderr } = await machine.run([...args], { cwd: join(machine.folder, 'project') });
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(message)]);
  expect(stdout + stderr).not.toContain(SECRET);
  expect(readFileSync(join(machine.folder, name))).toEqual(content);
}

describe.each(Object.entries(ENCODINGS))('saved as %s', (_, { line, encode }) => {
  test.each(EDITED)('%s is refused with its line, and left alone', (name, text, args) =>
    expectRefusal(name, encode(text), args, `${name.split('/').at(-1)}, line ${line}: this is not UTF-8`),
  );
});

test.each([
  [`{\n  // my key\n  "apiKey": "${SECRET}"\n}`, 'line 2, column 3: comments are not allowed'],
  [`{\n  "apiKey": "${SECRET}",\n}`, 'line 3, column 1: property name expected'],
  [`{\n  "apiKey": ${SECRET}\n}`, 'line 2, column 13: invalid symbol'],
  [`{\n  "apiKey": ["${SECRET}"]\n}`, 'line 2, column 13: "apiKey" must be text'],
  [`\n"${SECRET}"`, 'line 2, column 1: this is not a JSON object'],
])('config.json holding %j is refused with the place', (text, message) =>
  expectRefusal('state/config.json', Buffer.from(text), CONFIGURE, message),
);

test('a slip in a file that the program wrote is refused with the place', () =>
  expectRefusal(
    'state/iroh/pending.json',
    Buffer.from('{"version": 1\n"knocks": []}'),
    ['iroh', 'pending'],
    'pending.json is damaged at line 2, column 1: comma expected',
  ));

test('a slip in auth.json is refused with the place', () =>
  expectRefusal(
    'state/auth.json',
    Buffer.from(`{\n"token": ${SECRET}}`),
    ['doctor', '--relay', 'off'],
    'auth.json is damaged at line 2, column 10',
  ));

test('a change to config.json keeps the members that it does not know', async () => {
  const machine = new Machine();
  putFiles(machine.home, { 'config.json': '{"note": "café"}' });
  await machine.json(...CONFIGURE);
  const stored = JSON.parse(readFileSync(join(machine.home, 'config.json'), 'utf8'));
  expect(stored).toMatchObject({ note: 'café', apiKey: 'new-key' });
});

test('a running bridge admits nobody while its allowlist is not UTF-8, and says why', async () => {
  const { machine, process, device, address, dial } = await startBridge();
  const [file, text] = [join(machine.home, 'iroh/allowlist'), `${device.id} René\n`];
  const peer = await dial();
  await peer.call('echo', []);
  writeFileSync(file, text, 'latin1');
  await process.logged(/Nobody is admitted.*allowlist, line 1: this is not UTF-8/);
  await peer.closed;
  expect(await device.refusal(address)).toMatch('cannot read its list');
  writeFileSync(file, text);
  expect((await (await dial()).call('echo', [1])).result).toEqual([1]);
});

describe.skipIf(process.platform === 'win32')('modes', () => {
  const modeOf = (path: string) => statSync(path).mode & 0o7777;

  test.each([
    ['iroh/identity', ['iroh', 'id']],
    ['mcp/key', ['mcp', 'add', 'b', '--no-sandbox', '--env', 'KEY=b', '--', 'cat']],
    ['mcp/servers.json', ['mcp', 'list']],
    ['config.json', ['config']],
  ])('a restored %s and its folders are made private when used', async (name, args) => {
    const machine = new HubMachine();
    await machine.json('iroh', 'id');
    await machine.json(...CONFIGURE);
    await machine.add('a', ['--no-sandbox', '--env', 'KEY=a'], ['cat']);
    const file = join(machine.home, name);
    const content = readFileSync(file);
    chmodSync(file, 0o644);
    for (const folder of [dirname(file), machine.home]) chmodSync(folder, 0o755);
    await machine.mustRun(args);
    expect([file, dirname(file), machine.home].map(modeOf)).toEqual([0o600, 0o700, 0o700]);
    expect(readFileSync(file)).toEqual(content);
  });

  test('a bridge makes auth.json and a service’s variables private', async () => {
    const machine = new Machine();
    const files = {
      'auth.json': '{}',
      'services/mine.json': '{"version": 1, "variables": {}}',
    };
    putFiles(machine.home, files);
    const paths = Object.keys(files).map((name) => join(machine.home, name));
    for (const path of paths) chmodSync(path, 0o644);
    await startBridge({ machine, env: { THUNDERBOLT_SERVICE: 'mine' } });
    await expect.poll(() => paths.map(modeOf)).toEqual([0o600, 0o600]);
  });

  test('a --token-file is made private, but not its folder, nor a file that holds no token', async () => {
    const machine = new Machine();
    const folder = join(machine.folder, 'shared');
    const [token, notes] = [join(folder, 'token'), join(folder, 'notes')];
    putFiles(folder, { token: 'a'.repeat(32), notes: 'no token' });
    for (const path of [folder, token, notes]) chmodSync(path, path === folder ? 0o755 : 0o444);
    await startBridge({ machine, transport: 'wss', flags: ['--token-file', token] });
    await expect(startBridge({ transport: 'wss', flags: ['--token-file', notes] })).rejects.toThrow('damaged');
    expect([folder, token, notes].map(modeOf)).toEqual([0o755, 0o400, 0o444]);
  });

  test('an identity behind a link is made private where it is', async () => {
    const machine = new Machine();
    const before = await machine.json('iroh', 'id');
    const [link, target] = [join(machine.home, 'iroh/identity'), join(machine.folder, 'kept')];
    renameSync(link, target);
    symlinkSync(target, link);
    chmodSync(target, 0o644);
    expect([await machine.json('iroh', 'id'), modeOf(target)]).toEqual([before, 0o600]);
  });

  test.runIf(process.getuid?.() === 0)('a file of another owner is used and keeps its mode', async () => {
    const machine = new Machine();
    const before = await machine.json('iroh', 'id');
    const file = join(machine.home, 'iroh/identity');
    chownSync(file, 12345, 12345);
    chmodSync(file, 0o644);
    expect([await machine.json('iroh', 'id'), modeOf(file)]).toEqual([before, 0o644]);
  });

  test('a project keeps its modes, even inside the state folder', async () => {
    const machine = new HubMachine();
    const project = join(machine.folder, 'project');
    putFiles(project, { '.mcp.json': '{"mcpServers": {"a": {"command": "cat"}}}' });
    const paths = [project, join(project, '.mcp.json')];
    for (const path of paths) chmodSync(path, 0o755);
    await machine.mustRun(['trust', '--yes'], { cwd: project, env: { THUNDERBOLT_HOME: machine.folder } });
    expect(paths.map(modeOf)).toEqual([0o755, 0o755]);
  });

  test.each([
    ['the home', 0o755],
    ['a folder like /tmp', 0o1777],
  ])('%s keeps its mode when it is named as the state folder', async (which, mode) => {
    const machine = new Machine();
    mkdirSync(machine.home);
    chmodSync(machine.home, mode);
    if (which === 'the home') machine.env.HOME = machine.home;
    await machine.json('iroh', 'id');
    expect([machine.home, join(machine.home, 'iroh')].map(modeOf)).toEqual([mode, 0o700]);
  });
});
