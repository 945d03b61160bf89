import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { allow, startBridge } from '../support/bridge.ts';
import { fixture, Running } from '../support/machine.ts';
import { Device } from '../support/peers.ts';

test('while strangers knock 100 times a second, a device connects within 1 s, and what is kept of them is bounded', async () => {
  const { machine, address, process } = await startBridge();
  const crowd = new Running(fixture('strangers.mjs', address, '1000'), {});
  const waits = [];
  for (let knocks = 100; knocks < 1000; knocks += 100) {
    // Each for the first time, so that the bridge has no reason to favour it.
    const device = new Device();
    allow(machine, device.id);
    await Promise.all([device.endpoint(), crowd.stdout.find((line) => line === `${knocks}`)]);
    const started = performance.now();
    const peer = await device.dial(address);
    await peer.call('echo');
    waits.push(Math.round(performance.now() - started));
    peer.drop();
  }
  const { stdout } = await crowd.exited;
  console.log({ waits, crowd: stdout.split('\n').at(-1) });
  expect(Math.max(...waits)).toBeLessThan(1000);
  expect(Number(/(\d+) a second/.exec(stdout)[1])).toBeGreaterThanOrEqual(95);
  expect(await machine.json('iroh', 'pending')).toHaveLength(50);
  expect((await process.stop()).stderr.split('\n').length).toBeLessThan(60);
  expect(statSync(join(machine.home, 'audit/audit.jsonl')).size).toBeLessThan(10_000);
});
