import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { resourcesOf } from '../support/resources.ts';
import { createNetwork, type ProcessPeer } from './network.ts';
import { expectUnbrokenStream } from './stream.ts';

type Network = Awaited<ReturnType<typeof createNetwork>>;

const OUTAGE = 120_000;

/** Each begins an outage, and gives the function that ends it. */
const OUTAGES: Record<string, (network: Network, peer: ProcessPeer) => Promise<() => unknown>> = {
  async 'the link is cut'(network) {
    network.cutDevice();
    return network.restoreDevice;
  },
  async 'the relay is down'(network) {
    await network.killRelay();
    return network.startRelay;
  },
  async 'the device sleeps, and wakes on another network'({ device }, { process }) {
    process.child.kill('SIGSTOP');
    device.shell('ip addr flush dev eth0');
    return () => {
      device.shell('ip addr add 10.77.2.3/24 dev eth0; ip route add 10.77.0.0/16 via 10.77.2.1');
      process.child.kill('SIGCONT');
    };
  },
};

async function streamThrough(outage: string) {
  const network = await createNetwork();
  const peer = network.connect((await network.bridge()).ticket);
  const { pid } = (await peer.call('about')).result;
  const descriptors = () => resourcesOf(peer.process.child.pid).descriptors;
  const atFirst = descriptors();
  await expectUnbrokenStream(peer, async () => {
    const endOutage = await OUTAGES[outage](network, peer);
    const look = async () => ({ sessions: await network.sessions(), descriptors: descriptors() });
    const during = await sleep(OUTAGE).then(look).finally(endOutage);
    expect(during.sessions, outage).toMatchObject([{ path: 'suspended', pid }]);
    // Forty attempts to dial have each had sockets of their own, and only the last few may still hold them.
    expect(during.descriptors, outage).toBeLessThan(atFirst + 30);
    const endedAt = performance.now();
    await peer.process.logged(/"resumed"/);
    console.log(`When ${outage}: resumed after ${Math.round(performance.now() - endedAt)} ms.`);
  });
  expect(await network.sessions(), outage).toMatchObject([{ path: 'relayed', pid }]);
}

test('a stream through connect outlives two minutes of each kind of outage, with the same process', async () => {
  await Promise.all(Object.keys(OUTAGES).map(streamThrough));
});
