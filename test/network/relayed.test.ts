import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appAcpClient, putFiles } from '../support/agent.ts';
import { CLI, isRunning, realServer } from '../support/machine.ts';
import { appClient } from '../support/mcp-clients.ts';
import { call, startModel } from '../support/model.ts';
import { createNetwork } from './network.ts';

const MINUTE = { timeout: 60_000, interval: 500 };

test('tools work over the relay, the path turns direct once UDP is let through, and a revoke bites', async () => {
  const network = await createNetwork();
  const { ticket } = await network.bridge({ command: realServer('everything', 'stdio') });
  const [first, second] = [network.app(ticket), network.connect(ticket)];
  for (const peer of [first, second]) {
    expect(await (await appClient(peer)).call('echo', { message: 'hi' })).toBe('Echo: hi');
  }
  expect(await network.sessions()).toMatchObject(Array(2).fill({ label: 'phone', path: 'relayed' }));
  expect(await network.device.json('doctor', ticket)).toMatchObject({ path: 'relayed' });
  await network.host.json('iroh', 'revoke', 'phone');
  for (const { process } of [first, second]) expect((await process.exited).stderr).toMatch('revoked');

  await network.host.json('iroh', 'allow', (await network.device.json('iroh', 'id')).nodeId);
  const app = await appClient(network.app(ticket));
  network.letUdpThrough();
  await expect.poll(network.sessions, { ...MINUTE, timeout: 150_000 }).toMatchObject([{ path: 'direct' }]);
  expect(await app.call('echo', { message: 'still' })).toBe('Echo: still');
});

test('an agent takes a turn with a permission prompt', async () => {
  const network = await createNetwork();
  const cwd = join(network.host.folder, 'project');
  putFiles(cwd, {});
  const model = await startModel('anthropic');
  model.will({ toolCalls: [call('write', { path: 'a.txt', content: 'from afar' })] });
  // The mock model is on this process's loopback, so the agent runs here, behind the host's bridge.
  const command = ['nsenter', '--net', `--target=${process.pid}`, ...CLI, 'acp', 'serve', ...model.flags];
  const peer = network.app((await network.bridge({ protocol: 'acp', command, cwd })).ticket, 'acp');
  const app = await appAcpClient(peer.lines, peer.send);
  expect((await app.prompt(await app.newSession(), 'Write it.')).stopReason).toBe('end_turn');
  expect([app.questions.items.length, readFileSync(join(cwd, 'a.txt'), 'utf8')]).toEqual([1, 'from afar']);
  expect(await network.sessions()).toMatchObject([{ path: 'relayed' }]);
});

test("a bare node id is found through the user's own relay, and a ticket needs no setting", async () => {
  const network = await createNetwork();
  const { ticket, nodeId } = await network.bridge();
  expect((await network.connect(nodeId).call('echo', [1])).result).toEqual([1]);
  // A ticket's own relay is used, and none of n0's.
  network.device.env.THUNDERBOLT_IROH_RELAY_URL = '';
  expect((await network.connect(ticket).call('echo', [2])).result).toEqual([2]);
});

test('a device that vanishes without a word loses its process within a minute', async () => {
  const network = await createNetwork();
  const peer = network.app((await network.bridge()).ticket);
  const { pid } = (await peer.call('about')).result;
  network.cutDevice();
  peer.drop();
  await expect.poll(() => isRunning(pid), MINUTE).toBe(false);
});
