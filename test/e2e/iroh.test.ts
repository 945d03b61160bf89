import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EndpointId, EndpointTicket, SecretKey } from '@number0/iroh';
import { expect, onTestFinished, test } from 'vitest';
import { allow, startBridge } from '../support/bridge.ts';
import { fixture, isRunning, Machine } from '../support/machine.ts';
import { Device, IrohPeer, numbers, request } from '../support/peers.ts';

const APP_FORM = /^[a-z2-7]{52,}$/;

test('the banner gives a ticket and a node id that the app accepts', async () => {
  const bridge = new Machine().start([
    'mcp',
    '--transport',
    'iroh',
    '--bind',
    '127.0.0.1',
    '--',
    ...fixture('puppet.mjs'),
  ]);
  await bridge.stdout.find((line) => line.includes('iroh allow'));
  const banner = bridge.stdout.items.join('\n');
  const [, ticket, base32, hex] = /Ticket +(\S+)\n +Node id +(\S+) \(hex (\w+)\)/.exec(banner);
  expect([ticket, base32]).toEqual([expect.stringMatching(APP_FORM), expect.stringMatching(APP_FORM)]);
  expect(EndpointId.fromString(base32).toString()).toBe(hex);
  expect(EndpointTicket.fromString(ticket).endpointAddr().id().toString()).toBe(hex);
  expect(banner).toMatch('the app cannot reach');
  expect(banner).not.toMatch(/paste/i);
});

test('a stranger starts no process, and is let in once allowed', async () => {
  const machine = new Machine();
  const journal = join(machine.folder, 'journal');
  const bridge = await startBridge({ machine, flags: ['--warm', '0'], env: { PUPPET_JOURNAL: journal } });
  const stranger = new Device();
  expect(await stranger.refusal(bridge.address)).toBe('closed by peer: not allowed (code 1)');
  await bridge.process.logged(new RegExp(`thunderbolt iroh allow ${stranger.id}`));
  await machine.json('iroh', 'allow', stranger.id);
  expect(existsSync(journal)).toBe(false);
  expect((await (await stranger.dial(bridge.address)).call('heard')).result).toEqual([]);
});

test.each([
  ['revoke', (machine, id) => machine.json('iroh', 'revoke', id.slice(0, 8)), 'revoked'],
  ['an edit by hand', (machine, id) => edit(machine, (text) => text.replace(id, `# ${id}`)), 'no longer allowed'],
  ['an expiry', (machine, id) => machine.json('iroh', 'allow', id, '--expires', '1s'), 'access expired'],
  [
    'a narrower grant',
    (machine, id) => machine.json('iroh', 'allow', id, '--only', 'docs'),
    'not allowed on this bridge',
  ],
])('%s cuts off that device alone, and ends its processes', async (_, act, reason) => {
  const bridge = await startBridge();
  const bystander = new Device();
  allow(bridge.machine, bystander.id);
  const peers = [await bridge.dial(), await bridge.dial(), await bystander.dial(bridge.address)];
  const pids = await Promise.all(peers.map(async (peer) => (await peer.call('about')).result.pid));
  // Not even a device that has stopped reading may stay.
  peers[0].pause();
  await peers[0].send(request(1, 'flood', { count: 1000, size: 65536 }));
  await act(bridge.machine, bridge.device.id);
  expect([await peers[0].closed, await peers[1].closed]).toEqual(Array(2).fill({ code: 1, reason }));
  await expect.poll(() => pids.map(isRunning)).toEqual([false, false, true]);
  expect((await peers[2].call('echo', [1])).result).toEqual([1]);
  expect(await bridge.device.refusal(bridge.address)).toMatch('(code 1)');
});

function edit(machine: Machine, change: (text: string) => string) {
  const file = join(machine.home, 'iroh/allowlist');
  writeFileSync(file, change(readFileSync(file, 'utf8')));
}

test('a device revoked between its handshake and its first byte starts nothing', async () => {
  const bridge = await startBridge();
  const connection = await bridge.device.connect(bridge.address, 'thunderbolt/mcp/0');
  await bridge.machine.json('iroh', 'revoke', bridge.device.id);
  const peer = new IrohPeer(connection, await connection.openBi());
  await peer.send(request(1, 'about'));
  expect((await peer.closed).code).toBe(1);
  expect(peer.lines.items).toEqual([]);
});

test('an unreadable allowlist admits nobody, and a bad line is reported by number', async () => {
  const bridge = await startBridge();
  allow(bridge.machine, 'not-an-id');
  const peer = await bridge.dial();
  await peer.call('echo');
  await bridge.process.logged(/line 2 is skipped/);
  const file = join(bridge.machine.home, 'iroh/allowlist');
  rmSync(file);
  mkdirSync(file);
  expect((await peer.closed).code).toBe(1);
  expect(await bridge.device.refusal(bridge.address)).toMatch('(code 1)');
  await bridge.process.logged(/Nobody is admitted/);
});

test('--only opens one named bridge and not the agent', async () => {
  const machine = new Machine();
  const docs = await startBridge({ machine, flags: ['--name', 'Docs'] });
  const agent = await startBridge({ machine, protocol: 'acp' });
  const colleague = new Device();
  await machine.json('iroh', 'allow', colleague.id, '--only', 'docs');
  expect((await (await colleague.dial(docs.address)).call('echo', [1])).result).toEqual([1]);
  expect(await colleague.refusal(agent.address, 'acp')).toMatch('not allowed on this bridge');
  expect(docs.ready.nodeId).not.toBe(agent.ready.nodeId);
});

test('a flood of refusals leaves a short log, and a device that reconnects often is not held up', async () => {
  const bridge = await startBridge({ command: ['sh', '-c', `echo '${request(undefined, 'hello')}'; cat`] });
  const stranger = new Device();
  for (let knock = 0; knock < 40; knock++) await stranger.refusal(bridge.address);
  for (let round = 0; round < 120; round++) {
    const peer = await bridge.dial();
    await peer.send('');
    expect((await peer.next()).method).toBe('hello');
    peer.drop();
  }
  const { stderr } = await bridge.process.stop();
  expect(stderr.match(/Refused/g).length).toBeLessThan(15);
  expect(stderr).not.toMatch('too many handshakes');
});

test.each(['SIGTERM', 'SIGKILL'] as const)('the old ticket works after %s and a restart', async (signal) => {
  const first = await startBridge();
  await first.process.stop(signal);
  const second = await startBridge({ machine: first.machine });
  expect(second.address).toBe(first.address);
  expect((await (await first.dial()).call('echo', [1])).result).toEqual([1]);
});

test('a remembered port that is taken gives way, but one asked for is an error', async () => {
  const first = await startBridge();
  await first.process.stop();
  const [address] = first.ready.directAddresses;
  const squatter = createSocket('udp4').bind(Number(address.split(':')[1]), '127.0.0.1');
  onTestFinished(() => void squatter.close());
  await once(squatter, 'listening');
  await expect(startBridge({ machine: first.machine, flags: ['--bind', address] })).rejects.toThrow(
    /Cannot open UDP.*in use/,
  );
  const second = await startBridge({ machine: first.machine });
  expect((await (await second.dial()).call('echo', [1])).result).toEqual([1]);
});

test('with its relay down a bridge says so and serves direct peers', async () => {
  const bridge = await startBridge({ flags: ['--relay', 'http://127.0.0.1:1'] });
  expect(bridge.ready.relay).toBe('unreachable');
  expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
});

test('a name in use is refused, and admin commands leave its bridge alone', async () => {
  const bridge = await startBridge();
  await expect(startBridge({ machine: bridge.machine })).rejects.toThrow(/already running.*--name/);
  expect(await bridge.machine.json('iroh', 'pair')).toMatchObject({
    name: 'mcp',
    running: true,
    ticket: bridge.address,
  });
  expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
});

test('a ticket from `iroh pair` works for a bridge started later', async () => {
  const machine = new Machine();
  const { ticket, running } = await machine.json('iroh', 'pair', '--bind', '127.0.0.1');
  const { device } = await startBridge({ machine, protocol: 'acp' });
  expect(running).toBe(false);
  expect((await (await device.dial(ticket, 'acp')).call('echo', [1])).result).toEqual([1]);
});

test('existing key files carry over, and a damaged one is kept and named', async () => {
  const machine = new Machine();
  const [acp, mcp] = [SecretKey.generate(), SecretKey.generate()];
  allow(machine, '');
  writeFileSync(join(machine.home, 'iroh/identity'), Buffer.from(acp.toBytes()).toString('hex'));
  writeFileSync(
    join(machine.home, 'iroh/identity-mcp'),
    `${Buffer.from(mcp.toBytes()).toString('hex').toUpperCase()}\r\n`,
  );
  expect((await machine.run(['iroh', 'id'])).stdout.split('\n')[0]).toBe(acp.public().toString());
  const bridge = await startBridge({ machine });
  expect(bridge.ready.nodeId).toBe(mcp.public().toString());
  await bridge.process.stop();
  for (const damaged of ['', 'abc']) {
    writeFileSync(join(machine.home, 'iroh/identity-mcp'), damaged);
    await expect(startBridge({ machine })).rejects.toThrow(/identity-mcp is damaged/);
    expect(readFileSync(join(machine.home, 'iroh/identity-mcp'), 'utf8')).toBe(damaged);
  }
});

test('racing first runs agree on one private identity', async () => {
  const machine = new Machine();
  const ids = await Promise.all(Array.from({ length: 6 }, async () => (await machine.json('iroh', 'id')).nodeId));
  expect(new Set(ids).size).toBe(1);
  const modes = ['', 'iroh', 'iroh/identity'].map((path) => statSync(join(machine.home, path)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o600]);
});

test('a client that finishes its stream still gets its replies, then a clean end', async () => {
  const peer = (await (await startBridge()).dial()) as IrohPeer;
  await peer.write(Buffer.from(request(1, 'large', { size: 1 << 20, after: 300 })));
  await peer.stream.send.finish();
  expect((await peer.next()).result).toHaveLength(1 << 20);
  expect([await peer.finished, (await peer.closed).code]).toEqual([true, 0]);
});

test('a delegation holds only for the key and the bridge that it names', async () => {
  const bridge = await startBridge();
  const throwaway = new Device();
  const present = async (signer: Device, forKey: string, forBridge: string) => {
    const connection = await throwaway.connect(bridge.address, 'thunderbolt/mcp/delegated/0');
    const peer = new IrohPeer(connection, await connection.openBi());
    const statement = [...numbers('thunderbolt/delegated/0'), ...Buffer.from(forKey + forBridge, 'hex')];
    await peer.write(Buffer.from([...Buffer.from(bridge.device.id, 'hex'), ...signer.key.sign(statement).toBytes()]));
    return peer.call('echo', [1]);
  };
  const elsewhere = new Device().id;
  await expect(present(throwaway, throwaway.id, bridge.ready.nodeId)).rejects.toThrow('no valid delegation');
  await expect(present(bridge.device, elsewhere, bridge.ready.nodeId)).rejects.toThrow('no valid delegation');
  await expect(present(bridge.device, throwaway.id, elsewhere)).rejects.toThrow('no valid delegation');
  expect((await present(bridge.device, throwaway.id, bridge.ready.nodeId)).result).toEqual([1]);
});
