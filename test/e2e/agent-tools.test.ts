import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgent } from '../support/agent.ts';
import { call } from '../support/model.ts';

const failed = (pattern: string | RegExp) => ({ status: 'failed', rawOutput: expect.stringMatching(pattern) });

test('an edit keeps the BOM, the mode and the link, and takes its text literally', async () => {
  const { use, root, read } = await startAgent({ files: { 'run.sh': '\ufeffMARK\r\n' } });
  chmodSync(join(root, 'run.sh'), 0o755);
  symlinkSync('run.sh', join(root, 'link'));
  await use('edit', { path: 'link', old_text: 'MARK', new_text: 'echo $$ $&\nexit' });
  expect(read('run.sh')).toBe('\ufeffecho $$ $&\r\nexit\r\n');
  expect([statSync(join(root, 'run.sh')).mode & 0o777, lstatSync(join(root, 'link')).isSymbolicLink()]).toEqual([
    0o755,
    true,
  ]);
  expect(readdirSync(root).sort()).toEqual(['link', 'run.sh']);
});

test('a call that cannot work says why, asks nothing and changes nothing', async () => {
  const { use, read, app } = await startAgent({ files: { a: 'x x', b: 'b' } });
  expect(await use('edit', { path: 'a', old_text: 'y', new_text: '' })).toMatchObject(failed('not found'));
  expect(await use('edit', { path: 'a', old_text: 'x', new_text: '' })).toMatchObject(failed('matches 2 times'));
  expect(await use('move', { from: 'a', to: 'b' })).toMatchObject(failed('already exists'));
  expect(await use('write', { path: 'a' })).toMatchObject(failed(/not valid[\s\S]*content/));
  expect(await use('delete', { path: '.' })).toMatchObject(failed('workspace itself'));
  expect(await use('grep', { pattern: '(' })).toMatchObject(failed('unclosed group'));
  expect(await use('bash', { command: 'ls' })).toMatchObject(failed('no tool "bash"'));
  expect([read('a'), read('b'), app.questions.items]).toEqual(['x x', 'b', []]);
});

test('a name stored decomposed is found when asked for composed, and gets no twin', async () => {
  const stored = 'café/résumé.md'.normalize('NFD');
  const { use, root, read } = await startAgent({ files: { [stored]: 'old' } });
  expect((await use('glob', { pattern: 'rés*.md' })).rawOutput).toBe(stored);
  await use('write', { path: stored.normalize('NFC'), content: 'new' });
  expect([read(stored), readdirSync(root, { recursive: true }).length]).toEqual(['new', 2]);
});

test('following the hints reads every line, and every character of a 200 kB one', async () => {
  const long = Array.from({ length: 25_000 }, (_, index) => `${index}🐢`).join('');
  const lines = [...Array.from({ length: 2500 }, (_, index) => `line ${index}`), long, 'end'];
  const { use } = await startAgent({ files: { big: lines.join('\r\n') } });
  const rebuilt: string[] = [];
  for (let offset = 1; offset; ) {
    const { rawOutput } = await use('read', { path: 'big', offset });
    expect(rawOutput.length).toBeLessThan(52_000);
    for (const [, number, text] of rawOutput.matchAll(/^(\d+)\t(.*)$/gm)) {
      rebuilt[number - 1] = (rebuilt[number - 1] ?? '') + text;
    }
    offset = Number(/Continue with offset=([\d.]+)/.exec(rawOutput)?.[1]);
  }
  expect(rebuilt.join('\n') === lines.join('\n')).toBe(true);
});

test('searches honour .gitignore whatever the glob, skip node_modules, and are capped', async () => {
  const many = Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`node_modules/p/${index}.js`, 'needle']));
  const files = {
    ...many,
    '.gitignore': 'built.js\n',
    'built.js': 'needle',
    'src/a.js': 'hay\r\nneedle\r\n',
    'src/b.md': 'needle',
    '.github/c.yml': 'needle',
  };
  const { use } = await startAgent({ files });
  const output = async (name: string, input: object) => (await use(name, input)).rawOutput;
  expect(await output('grep', { pattern: 'needle$' })).toBe(
    '.github/c.yml:1:needle\nsrc/a.js:2:needle\nsrc/b.md:1:needle',
  );
  for (const glob of ['*.js', '**/*.js', 'src/*.js', '*.{js,ts}']) {
    expect(await output('grep', { pattern: 'needle', glob })).toBe('src/a.js:2:needle');
    expect(await output('glob', { pattern: glob })).toBe('src/a.js');
  }
  expect(await output('grep', { pattern: 'needle', path: 'src', glob: '!*.js' })).toBe('src/b.md:1:needle');
  expect(await output('grep', { pattern: 'needle', path: 'node_modules' })).toMatch(/more than these 200\. Narrow/);
  expect(await output('glob', { pattern: '*', path: 'node_modules' })).toMatch(/more than these 500\. Narrow/);
  expect(await output('list', { path: 'node_modules/p' })).toMatch('100 more entries');
  expect(await output('list', {})).toBe('.github/\n.gitignore\nbuilt.js\nnode_modules/\nsrc/');
});

test('a change that the user makes during the question is never lost', async () => {
  const { use, app, root, read } = await startAgent({ files: { a: 'one two' } });
  const meanwhile = (content: string) => {
    app.answer = () => writeFileSync(join(root, 'a'), content) ?? 'allow_once';
  };
  meanwhile('one two three');
  await use('edit', { path: 'a', old_text: 'one', new_text: '1' });
  expect(read('a')).toBe('1 two three');
  meanwhile('mine');
  expect(await use('write', { path: 'a', content: 'theirs' })).toMatchObject(failed('changed by someone else'));
  meanwhile('mine too');
  expect(await use('delete', { path: 'a' })).toMatchObject(failed('changed by someone else'));
  expect(read('a')).toBe('mine too');
});

test('a file that changed since it was read is not overwritten or deleted, even after a resume', async () => {
  const { app, model, use, launch, sessionId, root, read } = await startAgent({
    files: { a: 'old' },
    flags: ['--yolo'],
  });
  await use('read', { path: 'a' });
  await app.process.stop();
  writeFileSync(join(root, 'a'), 'mine');
  const next = await launch();
  await next.connection.resumeSession({ sessionId, cwd: '.' });
  model.will({ toolCalls: [call('write', { path: 'a', content: 'theirs' }), call('delete', { path: 'a' })] });
  expect((await next.prompt(sessionId, 'Go on')).results).toMatchObject([
    failed('Read it again'),
    failed('Read it again'),
  ]);
  expect(read('a')).toBe('mine');
});

test('a rewritten file keeps its style, and a change that fails costs no undo', async () => {
  const { use, say, read } = await startAgent({ files: { a: '\ufeffold\r\n' }, flags: ['--yolo'] });
  await use('write', { path: 'a', content: 'new\n' });
  expect(read('a')).toBe('\ufeffnew\r\n');
  expect((await use('write', { path: 'a/b', content: '' })).status).toBe('failed');
  await say('/undo');
  expect(read('a')).toBe('\ufeffold\r\n');
});

test('brackets in a glob are plain, and one that could take for ever is refused', async () => {
  const { use } = await startAgent({ files: { 'app/(auth)/[id]/page.tsx': 'a\0' } });
  expect((await use('glob', { pattern: 'app/(auth)/[id]/*.tsx' })).rawOutput).toBe('app/(auth)/[id]/page.tsx');
  expect(await use('glob', { pattern: '*a'.repeat(12) })).toMatchObject(failed('too many wildcards'));
  expect((await use('grep', { pattern: 'a', path: 'app/(auth)/[id]/page.tsx' })).rawOutput).toMatch('binary');
});

test('edits of one file from several sessions and processes all land', async () => {
  const slots = Array.from({ length: 40 }, (_, index) => `<${index}>`);
  const { app, model, launch, root } = await startAgent({ files: { a: slots.join() }, flags: ['--yolo'] });
  const other = await launch();
  const clients = [app, app, other, other];
  const sessions = await Promise.all(clients.map((client) => client.newSession()));
  for (let start = 0; start < 40; start += 10) {
    model.will({
      toolCalls: slots
        .slice(start, start + 10)
        .map((slot) => call('edit', { path: 'a', old_text: slot, new_text: 'done' })),
    });
  }
  await Promise.all(clients.map((client, index) => client.prompt(sessions[index], 'Edit')));
  expect(readFileSync(join(root, 'a'), 'utf8')).toBe(slots.map(() => 'done').join());
});

test('each change asks with four options; only an allow is a yes; "always" lasts for one session', async () => {
  const { use, app, model, root } = await startAgent();
  const isWritten = async (path: string, answer: unknown) => {
    app.answer = () => answer;
    await use('write', { path, content: '' });
    return existsSync(join(root, path));
  };
  for (const no of [
    'reject_once',
    'made-up',
    { outcome: 'cancelled' },
    { outcome: 'other', optionId: 'allow_once' },
    null,
  ]) {
    expect(await isWritten('no', no)).toBe(false);
  }
  expect(app.questions.items[0].options.map(({ kind }) => kind)).toEqual([
    'allow_once',
    'allow_always',
    'reject_once',
    'reject_always',
  ]);
  expect([await isWritten('a', 'allow_always'), await isWritten('b', 'reject_once')]).toEqual([true, true]);
  app.answer = () => 'reject_always';
  await use('delete', { path: 'a' });
  app.answer = () => 'allow_once';
  expect(await use('delete', { path: 'a' })).toMatchObject(failed('did not allow'));
  app.answer = () => 'reject_once';
  model.will({ toolCalls: [call('write', { path: 'c', content: '' })] });
  await app.prompt(await app.newSession(), 'Write');
  expect(readdirSync(root).sort()).toEqual(['a', 'b']);
});

test('modes decide what asks, even when one changes during the question', async () => {
  const { use, app, sessionId, root } = await startAgent();
  app.answer = () => app.connection.setSessionMode({ sessionId, modeId: 'read-only' }).then(() => 'allow_once');
  expect(await use('write', { path: 'a', content: '' })).toMatchObject(failed('read-only'));
  await app.connection.setSessionMode({ sessionId, modeId: 'accept-edits' });
  await use('write', { path: 'b', content: '' });
  expect([readdirSync(root), app.questions.items.length]).toEqual([['b'], 1]);
});

test('no client lifts --read-only, and neither does --yolo', async () => {
  const { use, say, app, sessionId, root } = await startAgent({ flags: ['--read-only', '--yolo'] });
  await expect(app.connection.setSessionMode({ sessionId, modeId: 'ask' })).rejects.toBeDefined();
  await expect(
    app.connection.setSessionConfigOption({ sessionId, configId: 'mode', value: 'accept-edits' }),
  ).rejects.toBeDefined();
  await expect(say('/mode ask')).rejects.toBeDefined();
  expect(await use('write', { path: 'a', content: '' })).toMatchObject(failed('read-only'));
  expect(readdirSync(root)).toEqual([]);
});
