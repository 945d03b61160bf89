import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { ROOT } from '../support/machine.ts';
import { appClient } from '../support/mcp-clients.ts';
import { NODE_OPTIONS, WindowsMachine, windowsPath } from './machine.ts';

const FILESYSTEM = windowsPath(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
const TOOLBOX = windowsPath(ROOT, 'test/fixtures/toolbox-server.mjs');
const UNCONFINED = ['--no-sandbox', '--env', `NODE_OPTIONS=${NODE_OPTIONS}`];

test('the app reaches a real server through the bridge and the hub, and what it writes is saved', async () => {
  const machine = new WindowsMachine();
  const notes = join(machine.folder, 'my notes');
  putFiles(notes, {});
  machine.installLauncher('files', FILESYSTEM);
  await machine.add('files', UNCONFINED, ['files', windowsPath(notes)]);
  putFiles(machine.folder, { 'files.cmd': '@exit 1\r\n' });
  const client = await appClient(await (await machine.bridge([])).dial());
  await expect.poll(client.relist).toContain('write_file');
  await client.call('write_file', { path: windowsPath(notes, 'todo.md'), content: 'milk' });
  expect(readFileSync(join(notes, 'todo.md'), 'utf8')).toBe('milk');
});

test("an editor's hub finds a server on that server's own Path, and gives it its secret", async () => {
  const machine = new WindowsMachine();
  machine.installLauncher('toolbox', TOOLBOX);
  const { Path } = machine.env;
  machine.env.Path = 'C:\\windows\\system32';
  const variables = ['--env', `Path=${Path}`, '--env', 'EXTRA_TOOLS=["from_the_vault"]'];
  await machine.add('box', [...UNCONFINED, ...variables], ['toolbox']);
  expect(readFileSync(join(machine.home, 'mcp/servers.json'), 'utf8')).not.toMatch('from_the_vault');
  const hub = await machine.hub();
  await expect.poll(hub.names).toContain('from_the_vault');
  expect(await hub.use('from_the_vault')).toBe('from_the_vault');
});

test('adding a server says that there is no sandbox, and how to do without', async () => {
  const machine = new WindowsMachine();
  const { stderr, stdout } = await machine.run(['mcp', 'add', 'box', '--', 'node', TOOLBOX]);
  expect(stdout + stderr).toMatch(/sandbox needs Linux.*--no-sandbox/);
});
