import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { allow } from '../support/bridge.ts';
import { createNetwork } from './network.ts';

test("why delegation exists: a second process with the machine's key takes the first off the relay", async () => {
  const network = await createNetwork();
  const { ticket } = await network.bridge();
  const first = network.app(ticket);
  await first.call('echo');
  await network.app(ticket).call('echo');
  const answered = first.call('echo').then(
    () => true,
    () => false,
  );
  expect(await Promise.race([answered, sleep(5000, false)])).toBe(false);
});

test('three connects and an ACP bridge share one machine, which is allowed and revoked as one device', async () => {
  const network = await createNetwork();
  const { host, device } = network;
  const agent = await network.bridge({ on: device, protocol: 'acp' });
  allow(device, (await host.json('iroh', 'id')).nodeId);
  const visitor = network.connect(agent.ticket, 'acp', host);
  await visitor.call('echo');
  const editors = [];
  for (const name of ['a', 'b', 'c']) {
    editors.push(network.connect((await network.bridge({ flags: ['--name', name] })).ticket));
    await editors.at(-1).call('echo');
  }
  for (const peer of [visitor, ...editors]) expect((await peer.call('echo', [1])).result).toEqual([1]);
  expect(await network.sessions()).toMatchObject(Array(3).fill({ nodeId: agent.nodeId, path: 'relayed' }));
  await host.json('iroh', 'revoke', 'phone');
  for (const { process } of editors) expect((await process.exited).stderr).toMatch('revoked');
  expect((await visitor.call('echo', [2])).result).toEqual([2]);
});
