import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { fixture, Machine, Running } from '../support/machine.ts';
import { WebSocketPeer } from '../support/peers.ts';
import { has } from '../support/tools.ts';

const AWKWARD = [
  'a b',
  '',
  '"q"',
  "it's",
  'back\\',
  '$HOME',
  '%h',
  ';',
  'one\nExecStartPost=/bin/false',
  '<&>',
  'żółw',
  '--',
];
const BRIDGE = ['mcp', '--transport', 'iroh', '--', ...fixture('puppet.mjs')];

function inAwkwardFolder() {
  const machine = new Machine();
  const cwd = join(machine.folder, 'my 100% "project"');
  mkdirSync(cwd);
  return { machine, cwd, env: { THUNDERBOLT_TOKEN: 'own-secret', THUNDERBOLT_APP_ORIGIN: AWKWARD.join(' ') } };
}

/** No service manager runs in a test, so this one only notes what it is told. */
function withSystemctl() {
  const machine = new Machine();
  putFiles(machine.folder, { 'bin/systemctl': '#!/bin/sh\necho "$@" >> "$HOME/told"' });
  chmodSync(join(machine.folder, 'bin/systemctl'), 0o755);
  machine.env.PATH = `${machine.folder}/bin:${machine.env.PATH}`;
  return machine;
}

test.runIf(has('systemd-analyze'))('systemd accepts the unit, and reads back each setting', async () => {
  const { machine, cwd, env } = inAwkwardFolder();
  const { stdout: unit } = await machine.run(['service', 'install', '--print', ...BRIDGE], { cwd, env });
  const file = join(machine.folder, 'thunderbolt-mcp.service');
  writeFileSync(file, unit);
  const verify = (level: string) =>
    spawnSync('systemd-analyze', ['verify', file], {
      encoding: 'utf8',
      env: { ...process.env, SYSTEMD_LOG_LEVEL: level },
    });
  expect(verify('warning')).toMatchObject({ status: 0, stderr: expect.not.stringContaining('thunderbolt') });
  const { stdout: dump } = verify('debug');
  expect(dump).toContain(`WorkingDirectory: ${cwd}\n`);
  expect(dump).toContain(`Environment: THUNDERBOLT_APP_ORIGIN=${env.THUNDERBOLT_APP_ORIGIN}\n`);
  expect(dump).toContain(' service run mcp\n');
  expect(unit).toContain(`"PATH=${machine.env.PATH}"`);
  expect(unit).not.toContain('own-secret');
});

test.runIf(has('python3'))('the launchd agent is a property list that holds each setting, and a log', async () => {
  const { machine, cwd, env } = inAwkwardFolder();
  const { stdout: input } = await machine.run(
    ['service', 'install', '--format', 'launchd', '--', 'thunderbolt', ...BRIDGE],
    { cwd, env },
  );
  const script = 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))';
  const plist = JSON.parse(spawnSync('python3', ['-c', script], { input, encoding: 'utf8' }).stdout);
  expect(plist.ProgramArguments.slice(-3)).toEqual(['service', 'run', 'mcp']);
  expect(plist).toMatchObject({
    WorkingDirectory: cwd,
    RunAtLoad: true,
    StandardErrorPath: join(machine.home, 'services/mcp.log'),
    EnvironmentVariables: { PATH: machine.env.PATH, THUNDERBOLT_APP_ORIGIN: env.THUNDERBOLT_APP_ORIGIN },
  });
  expect(input).not.toContain('own-secret');
});

test('a service keeps its log within bounds', async () => {
  const machine = new Machine();
  const full = 'line\n'.repeat(1_100_000);
  putFiles(machine.home, { 'services/mcp.log': full });
  expect((await machine.run(['service', 'run', 'mcp'])).stderr).toMatch('No bridge is stored');
  const sizes = ['mcp.log', 'mcp.log.1'].map((name) => statSync(join(machine.home, 'services', name)).size);
  expect(sizes).toEqual([0, full.length]);
});

test.runIf(process.platform === 'linux')(
  'an installed service runs with its secrets, which stay out of its file and output',
  async () => {
    const machine = withSystemctl();
    const install = [
      'service',
      'install',
      '--env',
      'API_KEY',
      'mcp',
      '--name',
      'docs',
      '--port',
      '0',
      '--json',
      '--',
      ...fixture('puppet.mjs', ...AWKWARD),
    ];
    const { stdout } = await machine.run(install, { env: { API_KEY: 'passed-secret' } });
    expect((await machine.run(install, { env: { API_KEY: '' } })).stderr).toMatch('--force');

    const [{ file }] = await machine.json('service', 'list');
    const unit = readFileSync(file, 'utf8');
    const words = (setting: string) =>
      [...unit.matchAll(new RegExp(`^${setting}=(.*)`, 'gm'))].flatMap(([, line]) =>
        JSON.parse(`[${line.replaceAll('" "', '","')}]`),
      );
    const service = new Running(words('ExecStart'), {
      env: Object.fromEntries(words('Environment').map((pair) => pair.split('='))),
    });
    const [token] = /\?token=\w+/.exec(stdout);
    const peer = await WebSocketPeer.dial(JSON.parse(await service.stdout.next()).url + token);
    expect((await peer.call('about')).result).toMatchObject({ argv: AWKWARD, env: { API_KEY: 'passed-secret' } });
    expect(await machine.json('service', 'list')).toEqual([{ name: 'docs', running: true, file }]);
    for (const secret of ['passed-secret', token.slice(7)]) {
      expect(unit + JSON.stringify(await service.stop())).not.toContain(secret);
    }
    expect(statSync(file).mode & 0o777).toBe(0o600);

    expect((await machine.run(['service', 'restart', 'dcos'])).stderr).toMatch('There is no service "dcos"');
    await machine.run(['service', 'restart', 'docs']);
    await machine.run(['service', 'uninstall', 'docs']);
    expect([await machine.json('service', 'list'), readdirSync(join(machine.home, 'services'))]).toEqual([[], []]);
    const told = readFileSync(join(machine.folder, 'told'), 'utf8').replaceAll(
      /--user | thunderbolt-docs.service/g,
      '',
    );
    expect(told).toBe('daemon-reload\nenable\nrestart\nrestart\ndisable --now\n');
  },
);

test.runIf(process.platform === 'linux').each([
  ['off', [], 'off'],
  ['http://127.0.0.1:9', [], 'http://127.0.0.1:9/'],
  ['http://127.0.0.1:9', ['--relay', 'off'], 'off'],
])('with the relay variable %s and the options %j, a service keeps the relay %s', async (variable, options, relay) => {
  const machine = withSystemctl();
  const install = ['service', 'install', 'mcp', '--transport', 'iroh', ...options, '--', 'cat'];
  await machine.run(install, { env: { THUNDERBOLT_IROH_RELAY_URL: variable } });
  const { bridge } = JSON.parse(readFileSync(join(machine.home, 'services/mcp.json'), 'utf8'));
  expect(bridge.listener.relay).toBe(relay);
});

test.runIf(process.platform === 'linux')(
  'a service that is run by hand serves its own directory, or none',
  async () => {
    const machine = withSystemctl();
    const cwd = join(machine.folder, 'project');
    mkdirSync(cwd);
    const install = ['service', 'install', 'mcp', '--port', '0', '--json', '--', ...fixture('puppet.mjs')];
    const [token] = /\?token=\w+/.exec((await machine.run(install, { cwd })).stdout);
    const service = machine.start(['service', 'run', 'mcp']);
    const peer = await WebSocketPeer.dial(JSON.parse(await service.stdout.next()).url + token);
    expect((await peer.call('about')).result.cwd).toBe(cwd);
    await service.stop();
    rmSync(cwd, { recursive: true });
    expect(await machine.run(['service', 'run', 'mcp'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cwd),
    });
  },
);

test.each([
  [['status']],
  [['mcp', '--transport', 'udp', '--', 'cat']],
  [['mcp', '--nope', '--', 'cat']],
  [['mcp', '--', 'no-such-program']],
])('%j is refused before anything is written', async (words) => {
  expect(await new Machine().run(['service', 'install', '--print', ...words])).toMatchObject({ code: 1, stdout: '' });
});
