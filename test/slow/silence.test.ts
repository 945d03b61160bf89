import { expect, onTestFinished, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { isRunning } from '../support/machine.ts';
import { request, WebSocketPeer } from '../support/peers.ts';

test('calls that are silent for 90 s get their replies, while a peer that answers no ping is dropped', async () => {
  const bridges = [await startBridge({ transport: 'wss' }), await startBridge({ transport: 'iroh' })];
  const dead = await WebSocketPeer.dial(bridges[0].address, { autoPong: false });
  const { pid } = (await dead.call('about')).result;
  const replies = bridges.map(async (bridge) => (await bridge.dial()).call('large', { size: 16, after: 90_000 }));
  expect((await Promise.all(replies)).map(({ result }) => result)).toEqual(Array(2).fill('0123456789abcdef'));
  expect([(await dead.closed).code, isRunning(pid)]).toEqual([1006, false]);
});

test('a WebSocket client that reads 36 MB at 400 KB/s gets all of it, also after the command has exited', async () => {
  const reply = String.raw`printf '{"jsonrpc":"2.0","id":1,"result":"'; head -c 36000000 /dev/zero | tr '\0' x; echo '"}'`;
  const bridge = await startBridge({ transport: 'wss', command: ['sh', '-c', `read call; ${reply}`] });
  const peer = await WebSocketPeer.dial(bridge.address);
  const socket = peer.socket._socket;
  const startedAt = performance.now();
  const isAhead = () => socket.bytesRead > 400 * (performance.now() - startedAt);
  socket.on('data', () => isAhead() && peer.pause());
  const pace = setInterval(() => isAhead() || peer.resume(), 20);
  onTestFinished(() => clearInterval(pace));
  await peer.send(request(1, 'large'));
  expect((await peer.next()).result).toHaveLength(36_000_000);
});
