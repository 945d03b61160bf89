import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EndpointTicket } from '@number0/iroh';
import { expect, onTestFinished, test } from 'vitest';
import { allow, startBridge } from '../support/bridge.ts';
import { isRunning, Machine, type Running } from '../support/machine.ts';
import { Device, IrohPeer, numbers, request } from '../support/peers.ts';

const ALPN = 'thunderbolt/mcp/resumable/0';
const DROPPED = 4n;
const QUICKLY = { timeout: 3000 };

type Bridge = Awaited<ReturnType<typeof startBridge>>;

const sessionsOf = async ({ machine }: Bridge) => (await machine.json('status'))[0].sessions;

/** A dialer written from docs/protocol.md. */
async function dialLink(bridge: Bridge, sessionId: Buffer, linkNumber: number, received = 0, device = bridge.device) {
  const throwaway = new Device();
  const connection = await throwaway.connect(bridge.address, ALPN);
  const data = new IrohPeer(connection, await connection.openBi());
  const control = new IrohPeer(connection, await connection.openBi());
  const statement = [...numbers('thunderbolt/delegated/0'), ...Buffer.from(throwaway.id + bridge.ready.nodeId, 'hex')];
  const delegation = [...device.key.public().toBytes(), ...device.key.sign(statement).toBytes()];
  await data.write(Buffer.from([...delegation, ...sessionId, 0, 0, 0, linkNumber]));
  await control.send(JSON.stringify({ received }));
  return { data, control, drop: () => connection.close(DROPPED, numbers('dropped')) };
}

async function suspendedSession(flags: string[] = []) {
  const [bridge, sessionId] = [await startBridge({ flags }), randomBytes(16)];
  const link = await dialLink(bridge, sessionId, 0);
  const { pid } = (await link.data.call('about')).result;
  link.drop();
  await bridge.process.logged(/is suspended/);
  return { bridge, sessionId, pid, received: Buffer.byteLength(link.data.lines.items[0]) + 1 };
}

async function startEditor(bridge: Bridge) {
  const editor = (await bridge.allowedMachine()).start(['mcp', 'connect', bridge.address]);
  editor.child.stdin.write(`${request(1, 'never')}\n${request(2, 'about')}\n`);
  return { editor, pid: JSON.parse(await editor.stdout.next()).result.pid };
}

function freeze({ child }: Running) {
  const thaw = () => void child.kill('SIGCONT');
  child.kill('SIGSTOP');
  onTestFinished(thaw);
  return thaw;
}

test('the same device resumes the same process, and another device cannot', async () => {
  const { bridge, sessionId, pid, received } = await suspendedSession();
  expect(await sessionsOf(bridge)).toMatchObject([{ path: 'suspended', pid }]);
  const other = new Device();
  allow(bridge.machine, other.id);
  const stranger = await dialLink(bridge, sessionId, 1, received, other);
  expect(await stranger.data.closed).toEqual({ code: 2, reason: 'the bridge no longer has it' });

  const { data, control } = await dialLink(bridge, sessionId, 1, received);
  expect(await control.next()).toEqual({ received: request(1000, 'about').length + 1 });
  expect((await data.call('heard')).result).toEqual([request(1000, 'about')]);
  await bridge.process.logged(/Session of .* resumed/);
  expect(await sessionsOf(bridge)).toMatchObject([{ path: 'direct', pid }]);
});

test('a revoke ends a suspended session, and its device is refused when it returns', async () => {
  const { bridge, sessionId, pid, received } = await suspendedSession();
  await bridge.machine.json('iroh', 'revoke', bridge.device.id);
  await expect.poll(() => isRunning(pid), QUICKLY).toBe(false);
  expect((await (await dialLink(bridge, sessionId, 1, received)).data.closed).code).toBe(1);
});

test('a command that ends during a pause still delivers its output and its ending', async () => {
  const [bridge, sessionId] = [await startBridge(), randomBytes(16)];
  const first = await dialLink(bridge, sessionId, 0);
  const { pid } = (await first.data.call('about')).result;
  first.drop();
  await bridge.process.logged(/is suspended/);
  process.kill(pid, 'SIGKILL');
  await bridge.process.logged(/ended: the command/);
  const { data, control } = await dialLink(bridge, sessionId, 1, 0);
  expect((await data.next()).result.pid).toBe(pid);
  const { end } = JSON.parse(await control.lines.find((line) => line.includes('"end"')));
  expect(end).toMatchObject({ kind: 'failed', reason: expect.stringMatching('SIGKILL') });
});

test('a suspended session gives way when the bridge is full', async () => {
  const { bridge, sessionId, pid, received } = await suspendedSession(['--max-sessions', '1']);
  expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
  expect(isRunning(pid)).toBe(false);
  expect((await (await dialLink(bridge, sessionId, 1, received)).data.closed).code).toBe(2);
});

test('a session that was one too many is not kept for resuming', async () => {
  const [bridge, sessionId] = [await startBridge({ flags: ['--max-sessions', '1'] }), randomBytes(16)];
  await (await bridge.dial()).call('echo');
  expect((await (await dialLink(bridge, sessionId, 0)).data.closed).reason).toBe('too many sessions');
  expect((await (await dialLink(bridge, sessionId, 1)).data.closed).code).toBe(2);
});

test('connect dials again, says so, and sends exactly what the bridge lacks', async () => {
  const endpoint = await new Device().endpoint([ALPN]);
  const editor = new Machine().start(['mcp', 'connect', EndpointTicket.fromAddr(endpoint.addr()).toString()]);
  async function acceptLink(received: number) {
    const connection = await (await (await endpoint.acceptNext()).accept()).connect();
    const stream = await connection.acceptBi();
    const hello = Buffer.from(await stream.recv.readExact(116)).subarray(96);
    const control = new IrohPeer(connection, await connection.acceptBi());
    await control.send(JSON.stringify({ received }));
    return { connection, hello, control, data: new IrohPeer(connection, stream) };
  }
  const [call, reply] = [request(1, 'echo'), '{"jsonrpc":"2.0","id":1,"result":"whole"}'];
  editor.child.stdin.write(`${call}\n`);
  const first = await acceptLink(0);
  expect(await first.data.lines.next()).toBe(call);
  await first.data.write(Buffer.from(reply.slice(0, 20)));
  await first.control.lines.find((line) => JSON.parse(line).received === 20);
  first.connection.close(DROPPED, numbers('dropped'));

  const second = await acceptLink(7);
  expect([...second.hello]).toEqual([...first.hello.subarray(0, 19), 1]);
  expect([await second.control.next(), await second.data.lines.next()]).toEqual([{ received: 20 }, call.slice(7)]);
  await second.data.send(reply.slice(20));
  expect(await editor.stdout.next()).toBe(reply);
  await editor.logged(/"resumed"/);
  expect(editor.stderr.items.map((line) => JSON.parse(line).event)).toEqual(['paused', 'resumed']);
});

test('an editor that sleeps keeps its process, while a restarted bridge fails open calls and runs none again', async () => {
  const [kept, restarted] = await Promise.all([startBridge(), startBridge()]);
  const [sleeper, orphan] = await Promise.all([startEditor(kept), startEditor(restarted)]);
  const wake = freeze(sleeper.editor);
  await restarted.process.stop('SIGKILL');
  const journal = join(restarted.machine.folder, 'journal');
  await startBridge({ machine: restarted.machine, env: { PUPPET_JOURNAL: journal } });

  const { code, stderr } = await orphan.editor.exited;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/paused.*error: .*the bridge no longer has it/s)]);
  expect(JSON.parse(orphan.editor.stdout.items[1])).toMatchObject({ id: 1, error: {} });
  expect(readFileSync(journal, 'utf8')).not.toMatch('line');

  await kept.process.logged(/is suspended/);
  sleeper.editor.child.stdin.write(`${request(3, 'about')}\n`);
  wake();
  expect(JSON.parse(await sleeper.editor.stdout.next()).result.pid).toBe(sleeper.pid);
});

test.each(['SIGTERM', 'SIGINT', 'SIGHUP'] as const)('%s ends the session at once, with a call open', async (signal) => {
  const { editor, pid } = await startEditor(await startBridge());
  await editor.stop(signal);
  await expect.poll(() => isRunning(pid), QUICKLY).toBe(false);
});

test("the end of input and the client's exit each end the session at once", async () => {
  const bridge = await startBridge();
  const [laptop, args] = [await bridge.allowedMachine(), ['mcp', 'connect', bridge.address]];
  const script = `echo '${request(1, 'never')}'; echo '${request(2, 'about')}'; head -n 1 >&2`;
  const replies = [
    (await laptop.run(args, { input: request(1, 'about') })).stdout,
    (await laptop.run([...args, '--', 'sh', '-c', script])).stderr,
  ];
  for (const reply of replies) await expect.poll(() => isRunning(JSON.parse(reply).result.pid), QUICKLY).toBe(false);
});

test('a bridge that cannot resume is dialed with a delegation alone', async () => {
  const endpoint = await new Device().endpoint(['thunderbolt/mcp/delegated/0']);
  const ticket = EndpointTicket.fromAddr(endpoint.addr()).toString();
  const result = new Machine().run(['mcp', 'connect', ticket], { input: request(1, 'never') });
  let connection = null;
  while (!connection) {
    const accepting = (await endpoint.acceptNext()).accept();
    connection = await accepting.then((each) => each.connect()).catch(() => null);
  }
  const stream = await connection.acceptBi();
  await stream.recv.readExact(96);
  expect(await new IrohPeer(connection, stream).lines.next()).toBe(request(1, 'never'));
  connection.close(3n, numbers('the bridge is stopping'));
  expect(await result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: .*stopping/) });
});
