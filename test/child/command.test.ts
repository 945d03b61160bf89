import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { startChild } from '../../src/child/child.ts';
import { findProgram } from '../../src/child/command.ts';
import { HubMachine, TOOLBOX } from '../support/hub.ts';
import { scratchFolder } from '../support/machine.ts';

function putScript(path: string, script: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** Installs `tool`, and enters a workspace that has programs of the same name. */
function enterWorkspace() {
  const [installed, workspace, before] = [scratchFolder(), scratchFolder(), process.cwd()];
  putScript(join(installed, 'tool'), 'echo installed');
  for (const name of ['tool', 'bin/tool']) putScript(join(workspace, name), 'echo planted');
  process.chdir(workspace);
  onTestFinished(() => process.chdir(before));
  return { installed, workspace };
}

const RELATIVE_ENTRIES = ['', '.', 'bin', './bin'];

test.each(RELATIVE_ENTRIES)('a name is not looked for in the PATH entry "%s"', (entry) => {
  const { installed } = enterWorkspace();
  expect(findProgram('tool', `${entry}:${installed}`)).toBe(join(installed, 'tool'));
  expect(() => findProgram('tool', entry)).toThrow('Command not found: "tool"');
});

test.each(RELATIVE_ENTRIES)('a child does not search the PATH entry "%s" either', async (entry) => {
  const { installed } = enterWorkspace();
  const outputWith = (PATH: string) =>
    text(startChild({ command: ['/usr/bin/env', 'tool'], environment: { PATH }, onErrorLine() {} }).stdout);
  expect([await outputWith(`${entry}:${installed}`), await outputWith(entry)]).toEqual(['installed\n', '']);
});

test('a typed path is taken from the current directory, and made absolute', () => {
  const { installed, workspace } = enterWorkspace();
  expect(findProgram('./tool', installed)).toBe(join(workspace, 'tool'));
  expect(findProgram('bin/tool', installed)).toBe(join(workspace, 'bin/tool'));
});

test("the hub starts the installed server, not its namesake in the hub's directory", async () => {
  const machine = new HubMachine();
  const installed = scratchFolder();
  putScript(join(installed, 'toolbox'), `exec "${TOOLBOX.join('" "')}"`);
  machine.env.PATH = `.:${installed}:${machine.env.PATH}`;
  await machine.add('box', ['--no-sandbox'], ['toolbox']);
  putScript(join(machine.folder, 'toolbox'), 'exit 1');
  expect(await (await machine.hub()).names()).toContain('about');
});
