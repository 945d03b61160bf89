import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { HubMachine, TOOLBOX } from '../support/hub.ts';
import { scratchFolder } from '../support/machine.ts';

const registry = (machine: HubMachine) => join(machine.home, 'mcp/servers.json');
const names = async (machine: HubMachine) => (await machine.json('mcp', 'list')).map(({ name }) => name);

function allStored(machine: HubMachine) {
  const paths = readdirSync(machine.home, { recursive: true }).map((name) => join(machine.home, `${name}`));
  return paths.map((path) => (statSync(path).isFile() ? readFileSync(path, 'utf8') : '')).join();
}

test('secrets reach the server, and no file, output or log', async () => {
  const machine = new HubMachine();
  const flags = ['--no-sandbox', '--env', 'LEAK=first-secret', '--env', 'PIPED'];
  const outputs = [
    await machine.mustRun(['mcp', 'add', 'box', ...flags, '--', ...TOOLBOX, '--api-key', 'third-secret'], {
      input: 'second-secret\r\n',
    }),
    await machine.mustRun([
      'mcp',
      'add',
      'web',
      'http://127.0.0.1:1/mcp?token=fourth-secret',
      '--header',
      'Authorization: Bearer fifth-secret',
    ]),
  ];
  for (const args of [['list'], ['list', '--json'], ['get', 'box'], ['get', 'web', '--json']]) {
    outputs.push(await machine.mustRun(['mcp', ...args]));
  }
  machine.env.UNDECLARED = 'x';
  const hub = await machine.hub();
  const { env } = await hub.use('about');
  expect([env.LEAK, env.PIPED, env.UNDECLARED]).toEqual(['first-secret', 'second-secret', undefined]);
  await expect.poll(() => hub.log.text).toMatch('my key is ***');
  expect(JSON.stringify(outputs) + allStored(machine) + hub.log.text).not.toMatch(
    /(first|second|third|fourth|fifth)-secret/,
  );
  expect(['mcp/key', 'mcp/servers.json'].map((name) => statSync(join(machine.home, name)).mode & 0o777)).toEqual([
    0o600, 0o600,
  ]);
  const sealedValue = /\{sealed:[\w-]{38}/;
  expect(allStored(machine)).toMatch(sealedValue);
  for (const name of ['box', 'web']) await machine.mustRun(['mcp', 'remove', name]);
  expect(allStored(machine)).not.toMatch(sealedValue);
});

test('the key can come from the environment, and a wrong or missing one is an error', async () => {
  const machine = new HubMachine();
  machine.env.THUNDERBOLT_SECRET_KEY = 'ab'.repeat(32);
  await machine.addPlain('box', '--env', 'A=value');
  expect((await (await machine.hub()).use('about')).env).not.toHaveProperty('THUNDERBOLT_SECRET_KEY');
  for (const key of ['cd'.repeat(32), '']) {
    machine.env.THUNDERBOLT_SECRET_KEY = key;
    await expect(machine.addPlain('other')).rejects.toThrow('do not open with this key');
  }
  expect(readdirSync(join(machine.home, 'mcp'))).toEqual(['servers.json']);
});

test('set changes what it names and keeps the rest', async () => {
  const machine = new HubMachine();
  await machine.add('Café Notes', [
    '--env',
    'A=1',
    '--env',
    'B=2',
    '--ask',
    'write_*',
    '--no-network',
    '--timeout',
    '2m',
    '--prefix',
    'n',
  ]);
  const set = (...flags: string[]) => machine.json('mcp', 'set', 'café notes'.normalize('NFD'), ...flags);
  const changed = await set('--allow', 'write_*,read', '--unset', 'env=A', '--unset', 'prefix');
  expect(changed).toMatchObject({ name: 'Café Notes', allow: ['write_*', 'read'], network: false, timeout: 120 });
  expect([changed.env, changed.ask, changed.prefix]).toEqual([{ B: '***' }, undefined, undefined]);
  await expect(set('--no-sandbox')).rejects.toThrow('only in the sandbox');
  await expect(set('--header', 'A:b')).rejects.toThrow('goes only with a url');
  await expect(set('--allow-path', machine.home)).rejects.toThrow('never shared');
  await expect(machine.add('CAFÉ NOTES')).rejects.toThrow('already is a server');
  await expect(machine.add('both', ['http://localhost/mcp'])).rejects.toThrow('either a URL or a command');
});

test('a file edited by hand keeps its comments, and has its secrets sealed at the next change', async () => {
  const machine = new HubMachine();
  const entry = (name: string, more = '') => `{ "name": "${name}", "command": "cat"${more} }`;
  const text = `\ufeff// mine\r\n{ "version": 1, "servers": [\r\n${entry('a')},\r\n// the good one\r\n${entry('b', ', "env": { "K": "typed-secret" }')}, /* last */ ${entry('c')},\r\n// end\r\n] }`;
  putFiles(machine.home, { 'mcp/servers.json': text });
  await machine.mustRun(['mcp', 'remove', 'a']);
  await machine.add('d');
  expect(await names(machine)).toEqual(['b', 'c', 'd']);
  expect(readFileSync(registry(machine), 'utf8')).toMatch(/mine.*the good one.*sealed.*last.*end/s);
  expect(allStored(machine)).not.toContain('typed-secret');
});

test.each([
  ['{"version": 1,\n "servers": [}', 'line 2, column 14'],
  ['{"version": 1, "servers": [\n{"name": "a", "command": "x", "denny": []}]}', /line 2.*denny/],
  ['{"version": 1, "servers": [\n\n{"name": "a"}]}', /line 3.*exactly one of command and url/],
  ['{"version": 2, "servers": []}', 'newer thunderbolt'],
])('a bad file is named by place and never overwritten (%#)', async (text, message) => {
  const machine = new HubMachine();
  putFiles(machine.home, { 'mcp/servers.json': text });
  await expect(machine.add('new')).rejects.toThrow(message);
  expect(readFileSync(registry(machine), 'utf8')).toBe(text);
});

test('concurrent adds lose nothing', async () => {
  const machine = new HubMachine();
  const wanted = ['a', 'b', 'c', 'd', 'e', 'f'];
  await Promise.all(wanted.map((name) => machine.addPlain(name)));
  expect((await names(machine)).sort()).toEqual(wanted);
});

const dollar = (inner: string) => `\${${inner}}`;
const FORMATS = {
  'claude.json': `\ufeff{\r\n// mine\r\n"mcpServers": {"Café Notes": {"command": "node", "args": ["./notes", "--key=${dollar('API_KEY')}",], "env": {"PORT": 80}},\r\n"web": {"type": "sse", "url": "https://web.example/sse", "headers": {"X": "${dollar('env:API_KEY')}"}, "disabled": true},},}`,
  '.vscode/mcp.json': `{"inputs": [], "servers": {"Café Notes": {"type": "stdio", "command": "node ${dollar('workspaceFolder')}/notes --key=${dollar('input:api-key')}", "env": {"PORT": "${dollar('PORT:-80')}"}}, "web": {"type": "sse", "url": "https://web.example/sse", "headers": {"X": "x"}, "enabled": false}}}`,
  'config.toml': `\ufeff# mine\r\n[[mcp.servers]]\r\nname = "Café Notes"\r\ncommand = "node"\r\nargs = ["~/notes", "--key=${dollar('API_KEY')}",]\r\nenv = { PORT = "80" }\r\n[[mcp.servers]]\r\nname = "web"\r\ntype = "sse"\r\nurl = "https://web.example/sse"\r\ndisabled = true\r\n[mcp.servers.headers]\r\nX = "x"\r\n`,
};

test.each(Object.keys(FORMATS))('import reads %s, and says what it granted', async (file) => {
  const machine = new HubMachine();
  if (file.endsWith('.json')) machine.env.HOME = scratchFolder();
  const notes = join(machine.folder, 'notes');
  mkdirSync(notes);
  putFiles(machine.folder, { [file]: FORMATS[file] });
  const { stdout } = await machine.mustRun(['mcp', 'import', join(machine.folder, file)], {
    cwd: '/',
    env: { API_KEY: 'from-variable' },
  });
  expect(stdout).toContain(`Can write ${notes}`);
  expect(await machine.json('mcp', 'list')).toEqual([
    { name: 'Café Notes', command: 'node', args: [notes, '--key=***'], env: { PORT: '***' }, allowPaths: [notes] },
    { name: 'web', url: 'https://web.example/sse', sse: true, headers: { X: '***' }, disabled: true },
  ]);
  expect(stdout + allStored(machine)).not.toContain('from-variable');
});

test('import keeps restrictions, and is all or nothing with every problem listed', async () => {
  const machine = new HubMachine();
  const table = (name: string, rest: string) => `[[mcp.servers]]\nname = "${name}"\n${rest}\n`;
  const good = table('good', 'command = "cat"\ntools = ["read_*"]\nprefix = "g"\ntimeout_seconds = 5');
  const bad = [table('empty', ''), table('unset', `command = "${dollar('NOPE')}"`), table('Good', 'url = "ftp://x"')];
  const { code, stderr } = await machine.run(['mcp', 'import', '-'], { input: good + bad.join('') });
  expect([code, await names(machine)]).toEqual([1, []]);
  expect(stderr).toMatch(/empty: needs exactly one.*unset: the variable NOPE.*Good: url.*in use twice.*4 problems/s);
  await machine.mustRun(['mcp', 'import', '-'], { input: good });
  expect(await machine.json('mcp', 'get', 'good')).toMatchObject({ allow: ['read_*'], prefix: 'g', timeout: 5 });
});

test.each([dollar('workspaceFolder'), '.'])("%s in an editor's global config does not grant the home", async (arg) => {
  const machine = new HubMachine();
  putFiles(machine.folder, {
    '.cursor/mcp.json': JSON.stringify({ mcpServers: { files: { command: 'ls', args: [arg] } } }),
  });
  await expect(machine.mustRun(['mcp', 'import', '.cursor/mcp.json'])).rejects.toThrow('name the folder');
});

test('doctor finds a missing command, and with --online counts tools', async () => {
  const machine = new HubMachine();
  await machine.addPlain('box');
  const gone = join(machine.folder, 'gone');
  writeFileSync(gone, '#!/bin/sh', { mode: 0o755 });
  await machine.add('gone', ['--no-sandbox'], [gone]);
  rmSync(gone);
  const { code, stdout } = await machine.run(['doctor', '--online']);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/ok +server box +Answers, with 5 tools.\nfailed +server gone +Command not found/),
  ]);
});
