import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/tree/program.ts';
import { Machine } from '../support/machine.ts';

const paths = (command, path: string[] = []) => [
  path,
  ...command.commands.flatMap((each) => paths(each, [...path, each.name()])),
];

test('every command has help with an example, and docs/cli.md is that help', async () => {
  const machine = new Machine();
  const page = ['# CLI reference', 'This page is the output of `--help`. `npm test -- --update` rewrites it.'];
  for (const path of paths(createProgram([]))) {
    const name = ['thunderbolt', ...path].join(' ');
    const { code, stdout } = await machine.run([...path, '--help']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(`Examples?:\\n.*${name}`)]);
    page.push(`## ${name}`, ['```text', stdout, '```'].join('\n'));
  }
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../docs/cli.md');
});

test.each([
  [['acp'], 'Put the command after "--"'],
  [['acp', 'npx', 'agent'], 'Put the command after "--"'],
  [['acp', '--', 'npx -y agent --key hunter2'], 'Command not found: "npx …". No shell is used'],
  [['acp', '--', 'KEY=hunter2', 'cat'], 'Command not found: "KEY=…"'],
  [['acp', '--relay', 'off', 'connect', 'x'], 'Put options after it'],
  [['acp', '--port', '70000', '--', 'cat'], 'from 0 to 65535'],
  [['acp', '--name', '../x', '--', 'cat'], 'Use up to 32 letters'],
  [['acp', '--relay', 'relay.example', '--', 'cat'], 'Give an http(s) URL'],
  [['mcp', 'lsit'], 'Did you mean list?'],
  [['acp', '--transport', 'iroh', '--port', '4433', '--', 'cat'], 'use --bind 0.0.0.0:4433'],
  [['acp', '--relay', 'http://127.0.0.1:9', '--', 'cat'], '--relay goes with --transport iroh'],
  [['acp', '--bind', '0.0.0.0', '--', 'cat'], 'loopback only'],
])('%j names the remedy', async (args, remedy) => {
  expect(await new Machine().run(args)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(remedy) });
});
