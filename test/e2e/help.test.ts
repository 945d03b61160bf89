import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/tree/program.ts';
import { Machine } from '../support/machine.ts';

const paths = (command, path: string[] = []) => [
  path,
  ...command.commands.flatMap((each) => paths(each, [...path, each.name()])),
];

test.each(paths(createProgram([])).map((path) => path.join(' ')))(
  '`thunderbolt %s --help` has an example',
  async (path) => {
    const { code, stdout } = await new Machine().run([...path.split(' ').filter(Boolean), '--help']);
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`Examples?:\\n.*thunderbolt ${path}`));
  },
);

test.each([
  [['acp'], 'Put the command after "--"'],
  [['acp', 'npx', 'agent'], 'Put the command after "--"'],
  [['acp', '--', 'npx -y agent --key hunter2'], 'Command not found: "npx …". No shell is used'],
  [['acp', '--port', '70000', '--', 'cat'], 'from 0 to 65535'],
  [['acp', '--name', '../x', '--', 'cat'], 'Use up to 32 letters'],
  [['acp', '--relay', 'relay.example', '--', 'cat'], 'Give an http(s) URL'],
  [['acp', '--bind', '0.0.0.0', '--', 'cat'], 'loopback only'],
])('%j names the remedy', async (args, remedy) => {
  expect(await new Machine().run(args)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(remedy) });
});
