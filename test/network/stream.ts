import { expect } from 'vitest';
import { request } from '../support/peers.ts';
import type { ProcessPeer } from './network.ts';

/** Keeps numbered messages going both ways for as long as the fault lasts, then checks that each came once, in order. */
export async function expectUnbrokenStream(peer: ProcessPeer, fault: () => Promise<unknown>) {
  await peer.call('echo');
  let sent = 0;
  const send = () => peer.send(request(`n${sent}`, 'echo', [sent++, 'x'.repeat(500)]));
  const sender = setInterval(send, 20);
  await peer.lines.find((line) => line.includes('"n10"'));
  await fault().finally(() => clearInterval(sender));
  await peer.call('echo');
  const received = peer.lines.items
    .map((line) => JSON.parse(line))
    .flatMap(({ id, result }) => (typeof id === 'string' ? result[0] : []));
  expect(received).toEqual(Array.from({ length: sent }, (_, index) => index));
}
