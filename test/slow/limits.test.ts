import { describe, expect, test } from 'vitest';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { fixture } from '../support/machine.ts';
import { request, WebSocketPeer } from '../support/peers.ts';
import { resourcesOf } from '../support/resources.ts';

const MiB = 1024 * 1024;

describe.each(TRANSPORTS)('past a limit over %s, with a heap of 64 MB', (transport) => {
  async function capped(command = fixture('puppet.mjs')) {
    const bridge = await startBridge({
      transport,
      command: ['env', '-u', 'NODE_OPTIONS', ...command],
      env: { NODE_OPTIONS: '--max-old-space-size=64' },
    });
    return { bridge, peer: await bridge.dial(), peak: () => resourcesOf(bridge.process.child.pid).peak };
  }

  test('a reply of 1 GB', async () => {
    const script = String.raw`read call; printf '{"jsonrpc":"2.0","result":"'; head -c 1000000000 /dev/zero | tr '\0' x; echo '","id":1000}'; cat`;
    const { peer, peak } = await capped(['sh', '-c', script]);
    expect((await peer.call('large')).error.message).toMatch('over the limit');
    expect(peak()).toBeLessThan(250);
  });

  test('an endless line on stderr', async () => {
    const { peer, peak } = await capped([
      'sh',
      '-c',
      `read call; head -c 300000000 /dev/zero >&2; echo '${request(undefined, 'done')}'; cat`,
    ]);
    await peer.send(request(undefined, 'go'));
    expect((await peer.next()).method).toBe('done');
    expect(peak()).toBeLessThan(200);
  });

  test('a request of 70 MiB, nesting eight million deep, and a batch of two million', async () => {
    const { peer, peak } = await capped();
    const cases = [
      [request(1, 'echo', ['x'.repeat(70 * MiB)]), 'over the limit'],
      ['['.repeat(8 * MiB), 'nested'],
      [`[${'{},'.repeat(2 * MiB)}{}]`, 'batch'],
    ];
    for (const [input, why] of cases) {
      await peer.send(input);
      expect((await peer.next()).error.message).toMatch(why);
    }
    expect((await peer.call('echo', [1])).result).toEqual([1]);
    expect(peak()).toBeLessThan(320);
  });

  test('ten sessions that each send 60 MB to a busy command', async () => {
    const { bridge, peer: bystander, peak } = await capped();
    const peers = await Promise.all(Array.from({ length: 10 }, bridge.dial));
    const pids = await Promise.all(peers.map(async (peer) => (await peer.call('about')).result.pid));
    await Promise.all(peers.map((peer) => peer.call('deafen')));
    const message = Buffer.from(request('large', 'about', ['x'.repeat(60_000_000)]));
    for (const peer of peers) void peer.send(message);
    const received = async () =>
      (await bridge.machine.json('status'))[0].sessions.filter(({ bytesIn }) => bytesIn > MiB);
    await expect.poll(received, { timeout: 120_000, interval: 500 }).not.toEqual([]);
    // Nothing shows that the bridge has stopped reading, except that its memory has stopped growing.
    const peaks = [];
    const hasLevelled = () => peaks.unshift(peak()) > 1 && peaks[0] === peaks[1];
    await expect.poll(hasLevelled, { timeout: 120_000, interval: 3000 }).toBe(true);
    expect((await bystander.call('echo', ['x'.repeat(MiB)])).result[0]).toHaveLength(MiB);
    for (const pid of pids) process.kill(pid, 'SIGUSR2');
    for (const peer of peers) await peer.lines.find((line) => line.endsWith('"id":"large"}'));
    expect(peak()).toBeLessThan(512);
  });

  test('more than 100,000 unanswered requests', async () => {
    const { peer } = await capped(['sh', '-c', 'cat > /dev/null']);
    for (let id = 0; id <= 100_000; id++) await peer.send(request(id, 'never'));
    expect(await peer.next()).toMatchObject({ id: 100_000, error: { message: expect.stringMatching('unanswered') } });
  });
});

test('a WebSocket frame far past the limit closes its connection alone', async () => {
  const bridge = await startBridge({ transport: 'wss', flags: ['--max-message', '1M'] });
  const peer = await WebSocketPeer.dial(bridge.address);
  void peer.send(Buffer.alloc(100 * MiB, 'x'));
  expect((await peer.closed).code).toBe(1009);
  expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
  expect(resourcesOf(bridge.process.child.pid).peak).toBeLessThan(150);
});
