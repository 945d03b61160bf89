import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { fixture } from '../support/machine.ts';
import { Device } from '../support/peers.ts';
import { bridgeInTerminal } from '../support/terminal.ts';

test('a device is held for 25 s while the owner is asked, which is within the 30 s that the app waits', async () => {
  const bridge = await bridgeInTerminal(fixture('puppet.mjs'));
  const start = performance.now();
  expect(await new Device().refusal(bridge.address)).toMatch('(code 1)');
  const held = performance.now() - start;
  expect(held).toBeGreaterThan(24_000);
  expect(held).toBeLessThan(30_000);
});

test('a socket that does not finish its WebSocket upgrade is closed after 10 s, and one that did is not', async () => {
  const bridge = await startBridge({ transport: 'wss' });
  const peer = await bridge.dial();
  const start = performance.now();
  const socket = connect(bridge.ready.port, '127.0.0.1').resume();
  onTestFinished(() => void socket.destroy());
  socket.write('GET / HTTP/1.1\r\n');
  await once(socket, 'close', { signal: AbortSignal.timeout(20_000) });
  expect(performance.now() - start).toBeGreaterThan(9000);
  expect((await peer.call('echo', ['still here'])).result).toEqual(['still here']);
});
