import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signedIn } from '../support/account.ts';
import { putFiles } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { fixture, isRunning, Machine } from '../support/machine.ts';
import { Device, type IrohPeer, numbers, request } from '../support/peers.ts';

const auditOf = async (machine: Machine) =>
  (await machine.run(['log', '--json'])).stdout.split('\n').map((line) => JSON.parse(line));

test('status shows each bridge and session, without secrets, and stop ends them', async () => {
  const machine = new Machine();
  const iroh = await startBridge({ machine, command: fixture('puppet.mjs', '--token', 'hunter22') });
  const socket = await startBridge({ machine, transport: 'wss', protocol: 'acp' });
  await machine.json('iroh', 'allow', iroh.device.id, '--label', 'phone');
  const peer = await iroh.dial();
  const { pid } = (await peer.call('about')).result;
  await (await socket.dial()).call('echo');

  const session = { rttMs: expect.any(Number), startedAt: expect.any(Number) };
  const bytes = { bytesIn: request(1000, 'about').length, bytesOut: Buffer.byteLength(peer.lines.items[0]) };
  expect(await machine.json('status')).toMatchObject([
    { name: 'acp', address: `ws://127.0.0.1:${socket.ready.port}/`, sessions: [{ path: 'local', ...session }] },
    {
      name: 'mcp',
      address: iroh.address,
      iroh: { relay: 'off' },
      account: { state: 'signed-out' },
      sessions: [{ label: 'phone', path: 'direct', ...session, ...bytes }],
    },
  ]);
  expect((await machine.run(['status'])).stdout).toMatch(/--token '\*\*\*'[\s\S]*phone +direct +\d+ ms +44 B/);
  const run = join(machine.home, 'run');
  expect(['', ...readdirSync(run)].map((name) => statSync(join(run, name)).mode & 0o777)).toEqual([
    0o700, 0o600, 0o600,
  ]);

  expect(await machine.json('stop', 'mcp')).toEqual({ stopped: ['mcp'] });
  expect([isRunning(pid), (await iroh.process.exited).code]).toEqual([false, 0]);
  expect((await machine.run(['stop', 'mcp'])).stderr).toMatch('No bridge named "mcp"');
  expect((await machine.run(['status', '--check'])).code).toBe(0);
  expect(await machine.json('stop')).toEqual({ stopped: ['acp'] });
});

test('a bridge that hangs is not taken for gone', async () => {
  const { machine, process } = await startBridge();
  process.child.kill('SIGSTOP');
  const { stderr } = await machine.run(['status']);
  process.child.kill('SIGCONT');
  expect(stderr).toMatch('"mcp" is there, but does not answer');
});

test('what a killed bridge left behind does no harm', async () => {
  const { machine, process } = await startBridge();
  await process.stop('SIGKILL');
  expect([await machine.json('status'), await machine.json('stop')]).toEqual([[], { stopped: [] }]);
  expect((await machine.run(['status', '--check'])).code).toBe(1);
});

test('the audit log has who and which tool, and nothing that was said', async () => {
  const bridge = await startBridge();
  const { machine, device } = bridge;
  const [peer, stranger] = [await bridge.dial(), new Device()];
  const forged = 'x\n2027-01-01T00:00:00Z mcp connected \x1b[2J\u009b';
  await peer.call('tools/call', { arguments: { name: 'PRIVATE' }, name: 'read_file' });
  await peer.call('tools/call', { name: forged });
  await stranger.refusal(bridge.address);
  await machine.json('iroh', 'revoke', device.id);
  await peer.closed;
  await bridge.process.stop();
  const entries = await auditOf(machine);
  expect(entries.filter(({ bridge }) => bridge)).toMatchObject([
    { event: 'started' },
    { event: 'connected', nodeId: device.id },
    { event: 'tool', tool: 'read_file', nodeId: device.id },
    { event: 'tool', tool: forged },
    { event: 'refused', nodeId: stranger.id },
    { event: 'revoked', nodeId: device.id },
    { event: 'stopped' },
  ]);
  const { stdout } = await machine.run(['log']);
  expect(stdout.split('\n')).toHaveLength(entries.length);
  for (const unwanted of ['PRIVATE', '\x1b', '\u009b']) expect(stdout).not.toContain(unwanted);
  expect(statSync(join(machine.home, 'audit/audit.jsonl')).mode & 0o777).toBe(0o600);
});

test("a peer's close code cannot pass for a revocation", async () => {
  const bridge = await startBridge();
  const peer = (await bridge.dial()) as IrohPeer;
  await peer.send(request(1, 'never'));
  await peer.call('echo');
  peer.connection.close(1n, numbers('revoked'));
  await bridge.process.logged(/disconnected/);
  await bridge.process.stop();
  expect((await auditOf(bridge.machine)).map(({ event }) => event)).toEqual([
    'started',
    'connected',
    'disconnected',
    'stopped',
  ]);
});

test("an agent's tools are logged by name or kind, never by title", async () => {
  const bridge = await startBridge({ protocol: 'acp' });
  const update = (more: object) =>
    request(undefined, 'session/update', { update: { sessionUpdate: 'tool_call', title: 'PRIVATE', ...more } });
  await (await bridge.dial()).call('print', {
    text: `${update({ kind: 'execute' })}\n${update({ kind: 'search', name: 'grep' })}\n`,
  });
  await bridge.process.stop();
  expect((await auditOf(bridge.machine)).flatMap(({ tool }) => tool ?? [])).toEqual(['execute', 'grep']);
});

test('the log is rotated by size, and --follow misses nothing on the way', async () => {
  const machine = new Machine();
  const line = (reason: string) =>
    `${JSON.stringify({ time: '2027-01-01T00:00:00.000Z', event: 'refused', reason })}\n`;
  putFiles(join(machine.home, 'audit'), {
    'audit.3.jsonl': line('oldest'),
    'audit.2.jsonl': `${line('older')}{"torn`,
    'audit.jsonl': line('x'.repeat(5 * 1024 * 1024 - 100)),
  });
  const follower = machine.start(['log', '--follow', '--json']);
  await follower.stdout.find((text) => text.length > 1000);
  for (const label of ['first', 'second']) await machine.json('iroh', 'allow', new Device().id, '--label', label);
  await follower.stdout.find((text) => text.includes('second'));
  const names = (entries) => entries.map(({ label, reason }) => label ?? reason.slice(0, 6));
  expect(names(follower.stdout.items.map((text) => JSON.parse(text)))).toEqual([
    'oldest',
    'older',
    'xxxxxx',
    'first',
    'second',
  ]);
  expect(names(await auditOf(machine))).toEqual(['older', 'xxxxxx', 'first', 'second']);
  expect(statSync(join(machine.home, 'audit/audit.jsonl')).size).toBeLessThan(1000);
});

test.each(['replaced by a copy', 'deleted'])('a bridge whose state folder is %s stops by itself', async (change) => {
  const { machine, process, dial } = await startBridge();
  const { pid } = (await (await dial()).call('about')).result;
  execFileSync('cp', ['-a', machine.home, `${machine.home}.copy`]);
  renameSync(machine.home, `${machine.home}.old`);
  if (change !== 'deleted') renameSync(`${machine.home}.copy`, machine.home);
  expect(await process.exited).toMatchObject({ code: 1, stderr: expect.stringMatching('moved, replaced or deleted') });
  expect([isRunning(pid), existsSync(machine.home)]).toEqual([false, change !== 'deleted']);
  await startBridge({ machine });
  expect(await machine.json('stop')).toEqual({ stopped: ['mcp'] });
});

test('a refusal in the log says why the account did not admit the device', async () => {
  const bridge = await (await signedIn()).start();
  const stranger = new Device();
  await stranger.refusal(bridge.address);
  const { msg } = await bridge.process.logged(/Refused a device/);
  expect(msg).toMatch(new RegExp(`Your account does not list this device.*iroh allow ${stranger.id}$`));
});
