import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createNetwork, RELAY } from './network.ts';
import { expectUnbrokenStream } from './stream.ts';

test('a relay that comes up late gets the full ticket printed, and that works after a restart without it', async () => {
  const network = await createNetwork({ relayUp: false });
  const first = await network.bridge();
  expect(first.relay).toBe('unreachable');
  await network.startRelay();
  const { ticket, ...online } = JSON.parse(await first.process.stdout.next());
  expect(online).toMatchObject({ event: 'online', relay: 'online', relayUrl: `${RELAY}/` });
  expect((await network.app(ticket).call('echo', [1])).result).toEqual([1]);

  await Promise.all([first.process.stop(), network.killRelay()]);
  const second = await network.bridge();
  expect(second).toMatchObject({ ticket, relay: 'connecting' });
  await second.process.logged(/cannot reach this bridge now/);
  await network.startRelay();
  await second.process.stdout.next();
  expect((await network.app(ticket).call('echo', [2])).result).toEqual([2]);
});

test('status shows a relay that is lost, and one that is back', async () => {
  const network = await createNetwork();
  const { process } = await network.bridge();
  const relay = async () => (await network.host.json('status'))[0].iroh.relay;
  await expect.poll(relay, { timeout: 60_000 }).toBe('online');
  await network.killRelay();
  await process.logged(/The relay does not answer/);
  expect(await relay()).toBe('unreachable');
  await network.startRelay();
  await process.logged(/The relay answers again/);
  expect(await relay()).toBe('online');
});

test('a session outlives a restart of the relay, and so does the ticket', async () => {
  const network = await createNetwork();
  const { ticket } = await network.bridge();
  await expectUnbrokenStream(network.app(ticket), async () => {
    await network.killRelay();
    await sleep(3000);
    await network.startRelay();
  });
  expect((await network.connect(ticket).call('echo', [1])).result).toEqual([1]);
});

test("the app's stream outlives a cut of 10 s", async () => {
  const network = await createNetwork();
  await expectUnbrokenStream(network.app((await network.bridge()).ticket), async () => {
    network.cutDevice();
    await sleep(10_000);
    network.restoreDevice();
  });
});

test('2% loss and 100 ms of delay lose nothing', async () => {
  const network = await createNetwork({ deviceLink: { delay: 100, loss: 2 } });
  const peer = network.connect((await network.bridge()).ticket);
  await expectUnbrokenStream(peer, async () =>
    expect((await peer.call('large', { size: 1 << 20 })).result).toHaveLength(1 << 20),
  );
  const [{ path, rttMs }] = await network.sessions();
  expect(path).toBe('relayed');
  expect(rttMs).toBeGreaterThanOrEqual(100);
});
