import { expect, test } from 'vitest';
import { SETTINGS, startCrowd, withSeed } from '../support/seeded-turns.ts';

const TURNS = 1000 / Object.keys(SETTINGS).length;
const WARM_UP = 40;

async function chatAndMeasure(seed: number, name: string) {
  const crowd = await startCrowd(seed, SETTINGS[name]);
  await crowd.chat(WARM_UP);
  const before = await crowd.measure();
  const descriptors = before.descriptors();
  await crowd.chat(TURNS - WARM_UP);
  const after = await crowd.measure();
  // Compiled code and the digests of closed conversations add about 0.6 MB. Tool output that stayed would add 3 MB.
  expect(after.megabytes - before.megabytes, name).toBeLessThan(1.5);
  await expect.poll(after.descriptors, { message: name }).toBeLessThanOrEqual(descriptors);
  await crowd.stop();
  return [...crowd.lossPoints];
}

test('1,000 turns that are cut at random each run once, reach their chat and leave nothing behind', () =>
  withSeed(async (seed) => {
    const lossPoints = await Promise.all(Object.keys(SETTINGS).map((name) => chatAndMeasure(seed, name)));
    expect(new Set(lossPoints.flat()).size, 'kinds of message at which a loss fell').toBeGreaterThan(10);
  }));

test('no process is left after --keep, wherever its turn was cut', () =>
  withSeed(async (seed) => {
    const crowd = await startCrowd(seed, SETTINGS['an agent that resumes'], ['--keep', '1s']);
    await crowd.abandon(14);
    await crowd.stop();
  }));
