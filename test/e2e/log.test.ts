import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { Machine } from '../support/machine.ts';

const entry = (tool: string, time: string | number = Date.now()) =>
  `${JSON.stringify({ time: new Date(time), event: 'tool', tool })}\n`;
const hoursAgo = (hours: number) => Date.now() - hours * 3_600_000;

function withLog() {
  const machine = new Machine();
  putFiles(machine.home, {
    'audit/audit.3.jsonl': entry('a', '2020-01-30T20:00Z') + entry('b', '2020-01-31T12:00Z'),
    'audit/audit.1.jsonl': `\n${entry('c', hoursAgo(3))}{"time":"torn\n${entry('ż', hoursAgo(1))}`,
    'audit/audit.jsonl': `${entry('e')}{"time":"${new Date().toISOString()}","event":"tool",`,
  });
  return machine;
}

test.each([
  [[], 'abcże'],
  [['-n', '0'], ''],
  [['-n', '1'], 'e'],
  [['-n', '4'], 'bcże'],
  [['-n', '99'], 'abcże'],
  [['--since', '2h'], 'że'],
  [['--since', '2020-01-31'], 'abcże'],
  [['--since', '2020-01-31T00:00Z'], 'bcże'],
  [['--since', '2020-01-31 21:00'], 'bcże'],
  [['--since', '2020-01-31T12:00:01Z'], 'cże'],
  [['--since', '4 hours', '-n', '2'], 'że'],
  [['--since', '4h', '-n', '9'], 'cże'],
])('log %j, in Tokyo, across rotated files and torn lines', async (flags, tools) => {
  const { code, stdout } = await withLog().run(['log', '--json', ...flags], { env: { TZ: 'Asia/Tokyo' } });
  const records = stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  expect([code, records.map(({ tool }) => tool).join('')]).toEqual([0, tools]);
});

test('following after -n repeats nothing, finishes a line that was being written, and crosses a rotation', async () => {
  const machine = withLog();
  const file = join(machine.home, 'audit/audit.jsonl');
  const { stdout } = machine.start(['log', '-n', '2', '--since', '1d', '--follow', '--json']);
  const next = async () => JSON.parse(await stdout.next()).tool;
  expect([await next(), await next()]).toEqual(['ż', 'e']);
  appendFileSync(file, '"tool":"f"}\n');
  expect(await next()).toBe('f');
  renameSync(file, join(machine.home, 'audit/audit.1.jsonl'));
  writeFileSync(file, entry('g'));
  expect(await next()).toBe('g');
});

test('-n with no log prints nothing', async () => {
  expect(await new Machine().run(['log', '-n', '5'])).toEqual({ code: 0, stdout: '', stderr: '' });
});

test.each([
  ['--since', '2', 'such as 30m'],
  ['--since', '2030-02-31', 'such as 2030-01-31'],
  ['-n', '-1', 'whole number'],
])('log %s %s is refused', async (flag, value, message) => {
  expect(await new Machine().run(['log', flag, value])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
});
