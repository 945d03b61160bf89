import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lastingSelfCommand, selfCommand } from '../../src/child/self.ts';
import { putFiles } from '../support/agent.ts';
import { Installation } from '../support/installation.ts';
import { Machine, scratchFolder } from '../support/machine.ts';

const SCRIPT = 'store/thunderbolt@1/thunderbolt.cjs';

/** Lays out files and links, and has this process look as if it were started from them. Paths are within one folder. */
function startedFrom({ node = 'node-22.1/node', script = SCRIPT, links = {}, path = [] }) {
  const root = scratchFolder();
  putFiles(root, { [node]: '', [SCRIPT]: '', 'other/node': '', 'other/thunderbolt': '' });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, link)), { recursive: true });
    symlinkSync(join(root, target), join(root, link));
  }
  const { execPath, argv } = process;
  onTestFinished(() => void (Object.assign(process, { execPath, argv }) && vi.unstubAllEnvs()));
  Object.assign(process, { execPath: join(root, node), argv: ['node', join(root, script)] });
  vi.stubEnv('PATH', path.map((folder) => join(root, folder)).join(delimiter));
  vi.stubEnv('TMPDIR', join(root, 'tmp'));
  vi.stubEnv('XDG_RUNTIME_DIR', join(root, 'run'));
  const within = (command) => command.map((word) => word.replace(`${root}/`, ''));
  return { forService: within(lastingSelfCommand()), forChild: within(selfCommand()) };
}

test("Homebrew's Node is named by its formula's link, on PATH or not", () => {
  const node = 'Cellar/node@22/22.1.0/bin/node';
  const { forService, forChild } = startedFrom({ node, links: { 'opt/node@22': 'Cellar/node@22/22.1.0' } });
  expect([forService[0], forChild[0]]).toEqual(['opt/node@22/bin/node', 'opt/node@22/bin/node']);
});

test('a service takes the links on PATH that lead to this very Node and script', () => {
  const links = { 'bin/node': 'node-22.1/node', 'bin/thunderbolt': SCRIPT };
  expect(startedFrom({ links, path: ['other', 'node-22.1', 'bin'] })).toEqual({
    forService: ['bin/node', 'bin/thunderbolt'],
    forChild: ['node-22.1/node', SCRIPT],
  });
});

test('the script keeps the link that it was started by', () => {
  const script = 'global/thunderbolt/thunderbolt.cjs';
  const { forService, forChild } = startedFrom({ script, links: { 'global/thunderbolt': dirname(SCRIPT) } });
  expect([forService[1], forChild[1]]).toEqual([script, script]);
});

test.each(['state/fnm_multishells/12_34/bin', 'project/node_modules/.bin', 'tmp/bin', 'run/bin'])(
  'a short-lived link in %s is not used',
  (folder) => {
    const script = `${folder}/thunderbolt`;
    const links = { [`${folder}/node`]: 'node-22.1/node', [script]: SCRIPT };
    expect(startedFrom({ script, links, path: [folder] }).forService).toEqual(['node-22.1/node', SCRIPT]);
  },
);

test('a service file names the links', async () => {
  const machine = Object.assign(new Machine(), { cli: new Installation().cli });
  const bin = join(machine.folder, 'bin');
  mkdirSync(bin);
  symlinkSync(machine.cli[0], join(bin, 'node'));
  symlinkSync(machine.cli[1], join(bin, 'thunderbolt'));
  const env = { PATH: bin + delimiter + machine.env.PATH, TMPDIR: scratchFolder() };
  const { stdout } = await machine.run(['service', 'install', '--print', '--format', 'systemd', 'mcp', '--', 'cat'], {
    env,
  });
  expect(stdout).toContain(`ExecStart="${bin}/node" "${bin}/thunderbolt" `);
});
