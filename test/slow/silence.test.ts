import { expect, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { isRunning } from '../support/machine.ts';
import { WebSocketPeer } from '../support/peers.ts';

test('calls that are silent for 90 s get their replies, while a peer that answers no ping is dropped', async () => {
  const bridges = [await startBridge({ transport: 'wss' }), await startBridge({ transport: 'iroh' })];
  const dead = await WebSocketPeer.dial(bridges[0].address, { autoPong: false });
  const { pid } = (await dead.call('about')).result;
  const replies = bridges.map(async (bridge) => (await bridge.dial()).call('large', { size: 16, after: 90_000 }));
  expect((await Promise.all(replies)).map(({ result }) => result)).toEqual(Array(2).fill('0123456789abcdef'));
  expect([(await dead.closed).code, isRunning(pid)]).toEqual([1006, false]);
});
