import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { fixture, isRunning } from '../support/machine.ts';
import { Device } from '../support/peers.ts';
import { startScripted } from '../support/scripted.ts';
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

test('an agent that was never prompted is ended after 30 s, and one that was is kept', async () => {
  const { app, chat, agent, anotherTab } = await startScripted();
  const idle = anotherTab();
  await chat.send('first');
  await idle.newChat().show();
  for (const tab of [app, idle]) tab.lose('closed');
  const pids = agent.received().flatMap(({ method, pid }) => (method === 'session/new' ? pid : []));
  await expect.poll(() => pids.map(isRunning), { timeout: 45_000 }).toEqual([true, false]);
});
