import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { shellWords } from '../../src/base/text.ts';
import { CLI, Machine, Running } from './machine.ts';
import { has } from './tools.ts';

/** util-linux's `script` gives a program a real pseudo-terminal. */
export const hasTerminal = has('script');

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

export async function bridgeInTerminal(command: string[]) {
  const machine = new Machine();
  const terminal = inTerminal(machine, ['mcp', '--transport', 'iroh', '--bind', '127.0.0.1', '--', ...command]);
  await terminal.shows('Allow that device here');
  const [address] = /endpoint\w+/.exec(terminal.screen());
  const asksAbout = ({ id }) => terminal.shows(new RegExp(`${id}\\s+y allows.*\\s+Allow this device`));
  return { machine, terminal, address, asksAbout };
}
