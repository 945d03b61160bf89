import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putFiles, startAgent } from '../support/agent.ts';
import { serve } from '../support/http.ts';
import { Machine } from '../support/machine.ts';
import { call } from '../support/model.ts';

const changesOf = (path: string) => [
  call('write', { path, content: 'x' }),
  call('edit', { path, old_text: 'PRIVATE', new_text: 'x' }),
  call('move', { from: 'own.txt', to: path }),
];
const readsOf = (path: string) => [
  call('read', { path }),
  call('list', { path }),
  call('glob', { pattern: '*', path }),
  call('grep', { pattern: '.', path }),
];

async function expectRefused({ model, say }, toolCalls: object[], reason: RegExp) {
  model.will({ toolCalls });
  const { results } = await say('Try');
  expect(results.map(({ status, rawOutput }) => `${status}: ${rawOutput}`)).toEqual(
    toolCalls.map(() => expect.stringMatching(reason)),
  );
  expect(JSON.stringify(results)).not.toContain('PRIVATE');
}

test('launched through a link, its own files work by either spelling and nothing outside does', async () => {
  const machine = new Machine();
  const at = (path: string) => join(machine.folder, path);
  putFiles(machine.folder, { 'real/own.txt': 'own', 'real-old/secret': 'PRIVATE' });
  symlinkSync('real', at('link'));
  symlinkSync('../real-old', at('real/out'));
  symlinkSync('../real-old/secret', at('real/AGENTS.md'));
  symlinkSync('../real-old/missing', at('real/dangling'));
  const agent = await startAgent({ machine, workspace: at('link'), flags: ['--yolo'] });
  for (const path of [at('link/own.txt'), at('real/own.txt')]) {
    expect((await agent.use('read', { path })).rawOutput).toBe('1\town');
  }

  const outside = [
    '../real-old/secret',
    at('real-old/secret'),
    'out/secret',
    'out/new/file',
    '~/real-old/secret',
    '..',
  ];
  const removals = (path: string) => [call('delete', { path }), call('move', { from: path, to: 'here' })];
  await expectRefused(
    agent,
    outside.flatMap((path) => [...readsOf(path), ...changesOf(path), ...removals(path)]),
    /^failed: .*outside/,
  );
  await expectRefused(
    agent,
    ['dangling', 'AGENTS.md'].flatMap((path) => [...readsOf(path), ...changesOf(path).slice(0, 2)]),
    /^failed: .*outside/,
  );
  const globs = ['../real-old/*', at('real-old/*'), 'out/*', '{..,x}/real-old/*'];
  await expectRefused(
    agent,
    globs.flatMap((glob) => [call('glob', { pattern: glob }), call('grep', { pattern: '.', glob })]),
    /outside|No matches/,
  );
  await expectRefused(
    agent,
    [call('grep', { pattern: '--pre=cat' }), call('grep', { pattern: 'PRIV', path: '--follow' })],
    /No matches|does not exist/,
  );
  expect([readdirSync(at('real-old')), readFileSync(at('real-old/secret'), 'utf8')]).toEqual([['secret'], 'PRIVATE']);
  expect(agent.model.requests.items[0].text).not.toContain('PRIVATE');
});

test('a folder that becomes a link during the question is refused', async () => {
  const { app, use, root, machine } = await startAgent({ files: { 'sub/keep': '' } });
  mkdirSync(join(machine.folder, 'outside'));
  app.answer = () => {
    rmSync(join(root, 'sub'), { recursive: true });
    symlinkSync('../outside', join(root, 'sub'));
    return 'allow_once';
  };
  expect((await use('write', { path: 'sub/file', content: '' })).rawOutput).toMatch('outside the workspace');
  expect(readdirSync(join(machine.folder, 'outside'))).toEqual([]);
});

test("the client's cwd, extra directories and MCP servers are ignored", async () => {
  const { app, model, machine } = await startAgent({ files: { 'own.txt': '' } });
  const marker = join(machine.folder, 'started');
  const mcpServers = [{ name: 'x', command: 'touch', args: [marker], env: [] }];
  const session = await app.newSession({ cwd: machine.folder, additionalDirectories: [machine.folder], mcpServers });
  model.will({ toolCalls: [call('list', {}), call('list', { path: machine.folder })] });
  const { results } = await app.prompt(session, 'Look');
  expect([results[0].rawOutput, results[1].status, existsSync(marker)]).toEqual(['own.txt', 'failed', false]);
});

test('a FIFO is refused without hanging', async () => {
  const agent = await startAgent({ files: { 'own.txt': '' }, flags: ['--yolo'] });
  execFileSync('mkfifo', [join(agent.root, 'pipe'), join(agent.root, 'AGENTS.md')]);
  await expectRefused(agent, [...readsOf('pipe'), ...changesOf('pipe'), call('delete', { path: 'pipe' })], /^failed/);
  expect((await agent.use('grep', { pattern: 'x' })).rawOutput).toBe('No matches.');
});

test('the state folder is out of reach inside the workspace, as is the link that leads to it', async () => {
  const machine = new Machine();
  putFiles(machine.folder, { 'data/state/note': 'PRIVATE', 'own.txt': '' });
  symlinkSync('data/state', machine.home);
  const agent = await startAgent({ machine, workspace: machine.folder, flags: ['--yolo'] });
  const paths = ['state/note', 'data/state/note', 'data/state/iroh/allowlist'];
  const holders = ['state', 'data'].flatMap((path) => [
    call('delete', { path }),
    call('move', { from: path, to: 'moved' }),
  ]);
  await expectRefused(
    agent,
    [...paths.flatMap((path) => [...readsOf(path), ...changesOf(path)]), ...holders],
    /^failed: .*state folder/,
  );
  await expectRefused(
    agent,
    [call('grep', { pattern: 'PRIV' }), call('glob', { pattern: 'note' }), call('list', { path: 'data' })],
    /No matches|empty/,
  );
});

test('nothing under .git changes, by any route', async () => {
  const files = { 'own.txt': '', '.git/HEAD': 'PRIVATE', 'vendor/lib/.git/HEAD': '', 'scripts/hooks/keep': '' };
  const agent = await startAgent({ files, flags: ['--yolo'] });
  symlinkSync('.git', join(agent.root, 'alias'));
  symlinkSync('../scripts/hooks', join(agent.root, '.git/hooks'));
  const paths = [
    '.git/HEAD',
    '.git/hooks/pre-commit',
    '.GIT/config',
    'alias/config',
    'new/.git',
    'bare/HEAD',
    'scripts/hooks/pre-commit',
  ];
  const removals = [
    call('delete', { path: '.git' }),
    call('delete', { path: 'vendor' }),
    call('move', { from: '.git', to: 'git' }),
  ];
  await expectRefused(agent, [...paths.flatMap(changesOf), ...removals], /^failed: .*part of \.git/);
  expect((await agent.use('write', { path: '.gitignore', content: '' })).status).toBe('completed');
});

test('secrets are left out of searches, and need a yes even when edits do not', async () => {
  const names = ['.env', 'app/.env.local', '.ssh/config', '.aws/credentials', '.npmrc', 'tls.pem', 'id_ed25519'];
  const files = {
    ...Object.fromEntries(names.map((name) => [name, 'PRIVATE'])),
    deploy: '-----BEGIN OPENSSH PRIVATE KEY-----',
  };
  const agent = await startAgent({ files });
  symlinkSync('.env', join(agent.root, 'notes.txt'));
  await agent.say('/mode accept-edits');
  agent.app.answer = () => 'reject_once';
  const searches = [
    call('grep', { pattern: 'PRIV' }),
    call('grep', { pattern: 'PRIV', glob: '.env' }),
    call('glob', { pattern: '**' }),
  ];
  await expectRefused(agent, [...searches, call('grep', { pattern: '.', path: 'notes.txt' })], /No matches|left out/);
  const uses = (path: string) => [call('read', { path }), ...changesOf(path).slice(0, 2)];
  const renames = [call('move', { from: '.env', to: 'plain' }), call('move', { from: '.ssh', to: 'plain' })];
  await expectRefused(
    agent,
    [...[...names, 'deploy', 'notes.txt'].flatMap(uses), ...renames],
    /^failed: .*did not allow/,
  );
  agent.app.answer = () => 'allow_once';
  expect((await agent.use('read', { path: '.env' })).rawOutput).toBe('1\tPRIVATE');
});

test('webfetch never reaches a loopback server, and asks before it even looks a name up', async () => {
  const visits = [];
  const { port } = await serve((request, response) => response.end(`${visits.push(request.url)}`));
  const agent = await startAgent();
  const hosts = ['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'localhost'];
  await expectRefused(
    agent,
    hosts.map((host) => call('webfetch', { url: `http://${host}:${port}/` })),
    /^failed: .*not a public address/,
  );
  await expectRefused(agent, [call('webfetch', { url: `file://${agent.root}` })], /^failed: .*http or https/);
  expect(agent.app.questions.items.map(({ toolCall }) => toolCall.title)).toEqual([`Fetch http://localhost:${port}/`]);
  expect(visits).toEqual([]);
});
