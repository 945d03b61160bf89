import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { putFiles, startAgent } from '../support/agent.ts';
import { WindowsMachine, windowsPath } from './machine.ts';

test('the file tools save their changes, and /undo takes back the last turn alone', async () => {
  const files = { 'my docs/a.txt': 'one\r\ntwo\r\n', 'old.txt': 'old' };
  const { use, say, read, root } = await startAgent({ machine: new WindowsMachine(), files, flags: ['--yolo'] });
  const stored = () =>
    Object.fromEntries(
      readdirSync(root, { recursive: true })
        .filter((name) => name.endsWith('.txt'))
        .map((name) => [name, read(name)]),
    );
  expect((await use('list', {})).rawOutput).toBe('my docs/\nold.txt');
  expect((await use('read', { path: windowsPath(root, 'my docs/a.txt') })).rawOutput).toMatch('2\ttwo');

  const edited = { 'my docs/a.txt': 'one\r\n2\r\n3\r\n' };
  const turns = [
    ['edit', { path: 'my docs\\a.txt', old_text: 'two', new_text: '2\n3' }, { ...edited, 'old.txt': 'old' }],
    ['move', { from: 'old.txt', to: 'new/żółw.txt' }, { ...edited, 'new/żółw.txt': 'old' }],
    ['delete', { path: 'new\\żółw.txt' }, edited],
    ['write', { path: 'b.txt', content: 'b' }, { ...edited, 'b.txt': 'b' }],
  ];
  for (const [tool, input, expected] of turns) {
    expect(await use(tool, input)).toMatchObject({ status: 'completed' });
    expect(stored()).toEqual(expected);
  }
  await say('/undo');
  expect(stored()).toEqual(edited);
  await use('delete', { path: 'my docs\\a.txt' });
  expect(stored()).toEqual({});
  await say('/undo');
  expect(stored()).toEqual(edited);
});

test('a conversation and its undo outlast the agent', async () => {
  const setup = { machine: new WindowsMachine(), files: { a: 'old' }, flags: ['--yolo'] };
  const { app, use, launch, sessionId, read } = await startAgent(setup);
  await use('edit', { path: 'a', old_text: 'old', new_text: 'new' });
  app.process.child.stdin.end();
  await app.process.exited;
  expect(read('a')).toBe('new');
  const next = await launch();
  await next.connection.resumeSession({ sessionId, cwd: '.' });
  await next.prompt(sessionId, '/undo');
  expect(read('a')).toBe('old');
});

test("Windows' other spellings do not lead out of the workspace, or into .git", async () => {
  const machine = new WindowsMachine();
  putFiles(machine.folder, { outside: 'private' });
  const { use, read } = await startAgent({ machine, files: { '.git/config': 'kept' }, flags: ['--yolo'] });
  const outside = windowsPath(machine.folder, 'outside');
  for (const path of ['..\\outside', outside, `\\\\?\\${outside}`, 'C:\\windows\\win.ini']) {
    expect((await use('read', { path })).rawOutput).toMatch('outside the workspace');
  }
  for (const path of ['.GIT\\config', '.git.\\config']) {
    expect((await use('write', { path, content: '' })).rawOutput).toMatch('part of .git');
  }
  expect(read('.git/config')).toBe('kept');
});
