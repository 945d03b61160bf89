import { spawnSync } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { shellWords } from '../../src/base/text.ts';
import { CLI, type Machine, Running } from './machine.ts';

/** util-linux's `script` gives a program a real pseudo-terminal. */
export const hasTerminal = /util-linux/.test(`${spawnSync('script', ['--version']).stdout}`);

export function inTerminal(machine: Machine, args: string[]) {
  const command = `stty cols 200 rows 60; exec ${shellWords([...CLI, ...args])}`;
  const running = new Running(['script', '-qefc', command, '/dev/null'], {
    env: { ...machine.env, TERM: 'xterm' },
    cwd: machine.folder,
  });
  const terminal = {
    raw: '',
    exited: running.exited,
    screen: () => stripVTControlCharacters(terminal.raw),
    shows: (text: string | RegExp) => expect.poll(terminal.screen).toMatch(text),
    type: (keys: string) => void running.child.stdin.write(keys),
  };
  const decoder = new TextDecoder();
  running.child.stdout.on('data', (data) => {
    terminal.raw += decoder.decode(data, { stream: true });
  });
  return terminal;
}
