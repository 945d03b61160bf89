import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { appAcpClient, putFiles } from '../support/agent.ts';
import { ROOT } from '../support/machine.ts';
import { call, startModel } from '../support/model.ts';
import { ENTRY, PUPPET, WindowsMachine, windowsPath } from './machine.ts';

const PLANTED = '@echo ran> "%~dp0planted-ran"\r\n';
const plantedRan = (folder: string) => existsSync(join(folder, 'planted-ran'));

test('a thunderbolt.cmd that the model writes into the workspace is not run for the next session', async () => {
  const [machine, model] = [new WindowsMachine(), await startModel('deepseek')];
  machine.installLauncher('thunderbolt', ENTRY);
  const cwd = join(machine.folder, 'project');
  putFiles(cwd, {});
  const bridge = await machine.bridge(['thunderbolt', 'acp', 'serve', ...model.flags], { protocol: 'acp', cwd });
  const first = await bridge.dial();
  const app = await appAcpClient(first.lines, first.send);
  model.will({ toolCalls: [call('write', { path: 'thunderbolt.cmd', content: PLANTED })] });
  await app.prompt(await app.newSession(), 'Go on.');
  expect(readFileSync(join(cwd, 'thunderbolt.cmd'), 'utf8')).toBe(PLANTED);
  first.drop();
  await bridge.process.logged(/disconnected/);
  const reply = await (await bridge.dial()).call('initialize', { protocolVersion: 1 });
  expect([plantedRan(cwd), reply.result?.protocolVersion]).toEqual([false, 1]);
});

test('a program that is only in the current directory runs by its path, and not by its name', async () => {
  const machine = new WindowsMachine();
  putFiles(machine.folder, { 'server.cmd': `@node "${PUPPET}"\r\n` });
  await expect(machine.bridge(['server'])).rejects.toThrow('Command not found: "server"');
  const peer = await (await machine.bridge(['.\\server'])).dial();
  expect((await peer.call('echo', [1])).result).toEqual([1]);
});

test("neither a script's interpreter nor cmd.exe is taken from the current directory", async () => {
  const machine = new WindowsMachine();
  const puppet = pathToFileURL(join(ROOT, 'test/fixtures/puppet.mjs')).href.replace('///', '///Z:/');
  putFiles(machine.programs, { 'script.js': `#!/usr/bin/env node\nimport('${puppet}');` });
  machine.installLauncher('launcher', PUPPET);
  for (const [name, planted] of [
    ['script', 'node.cmd'],
    ['launcher', 'cmd.exe'],
  ]) {
    const cwd = join(machine.folder, name);
    putFiles(cwd, { [planted]: PLANTED });
    const peer = await (await machine.bridge([name], { cwd, flags: ['--name', name], env: { ComSpec: '' } })).dial();
    expect([(await peer.call('echo', [1])).result, plantedRan(cwd)]).toEqual([[1], false]);
  }
});

// Wine's cmd.exe ignores the variable, so only its presence can be checked.
test('a child is told not to search its current directory', async () => {
  const machine = new WindowsMachine();
  const env = { Path: `.;${machine.env.Path};node_modules\\.bin;;"${windowsPath(machine.folder)}"` };
  const peer = await (await machine.bridge(['node', PUPPET], { env })).dial();
  expect((await peer.call('about')).result.env).toMatchObject({
    NoDefaultCurrentDirectoryInExePath: '1',
    PATH: `${machine.env.Path};${windowsPath(machine.folder)}`,
  });
});
