import { expect, test } from 'vitest';
import { SETTINGS, startCrowd, withSeed } from '../support/seeded-turns.ts';

const TURNS = 1000 / Object.keys(SETTINGS).length;
const WARM_UP = 40;

test.each(Object.keys(SETTINGS))(
  `with %s, ${TURNS} turns that are cut at random each run once, reach their chat and leave nothing`,
  (name) =>
    withSeed(async (seed) => {
      const crowd = await startCrowd(seed, SETTINGS[name]);
      await crowd.chat(WARM_UP);
      const before = await crowd.measure();
      const descriptors = before.descriptors();
      await crowd.chat(TURNS - WARM_UP);
      const after = await crowd.measure();
      // Compiled code and the digests of closed conversations add about 0.6 MB. Tool output that stayed would add 3 MB.
      expect(after.megabytes - before.megabytes).toBeLessThan(1.5);
      await expect.poll(after.descriptors).toBeLessThanOrEqual(descriptors);
      expect(crowd.lossPoints.size).toBeGreaterThan(6);
      await crowd.stop();
    }),
);

test('no process is left after --keep, wherever its turn was cut', () =>
  withSeed(async (seed) => {
    const crowd = await startCrowd(seed, SETTINGS['an agent that resumes'], ['--keep', '1s']);
    await crowd.abandon(14);
    await crowd.stop();
  }));
