import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Machine, ROOT, Running, realServer, scratchFolder } from '../support/machine.ts';
import { request } from '../support/peers.ts';

// These install the last commit as a user would, so they need the npm registry, and root on Linux for the network namespace.

const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_|^NODE_ENV$/.test(name)));
const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();

function clone() {
  const folder = scratchFolder();
  run(folder, 'git', 'clone', ROOT, '.');
  return folder;
}

const OFFLINE = [join(ROOT, 'scripts/offline')];

async function expectMainJob(thunderbolt: string, bridge: string[], cwd?: string) {
  const [host, laptop] = [new Machine(), new Machine()];
  const on = (machine: Machine, command: string[], input?: string) =>
    new Running(command, { env: machine.env, cwd, input });
  const running = on(host, ['setsid', ...OFFLINE, ...bridge]);
  // As Ctrl-C does, since npm's shell passes no signal on.
  onTestFinished(() => void process.kill(-running.child.pid, 'SIGINT'));
  const [ticket] = /endpoint\w+/.exec(await running.stdout.find((line) => line.includes('Ticket')));
  const [nodeId] = (await on(laptop, [thunderbolt, 'iroh', 'id']).exited).stdout.split('\n');
  await on(host, [thunderbolt, 'iroh', 'allow', nodeId]).exited;
  const beside = ['nsenter', '--net', '--target', `${running.child.pid}`];
  const call = request(1, 'tools/call', { name: 'echo', arguments: { message: 'hi' } });
  expect((await on(laptop, [...beside, thunderbolt, 'mcp', 'connect', ticket], call).exited).stdout).toMatch(
    'Echo: hi',
  );
}

test.each([
  ['a git URL', () => `git+file://${ROOT}`],
  ['a folder', clone],
  ['a tarball', (folder = clone()) => join(folder, run(folder, 'npm', 'pack', '--silent'))],
])('installed from %s, it does the main job', async (_, source) => {
  const prefix = scratchFolder();
  run(prefix, 'npm', 'install', '--global', '--prefix', prefix, source());
  const thunderbolt = join(prefix, 'bin/thunderbolt');
  await expectMainJob(thunderbolt, [
    thunderbolt,
    'mcp',
    '--transport',
    'iroh',
    '--',
    ...realServer('everything', 'stdio'),
  ]);
});

test('`npm ci && npm start` does the main job', async () => {
  const folder = clone();
  run(folder, 'npm', 'ci');
  await expectMainJob(join(folder, 'dist/thunderbolt.cjs'), ['npm', 'start'], folder);
});
