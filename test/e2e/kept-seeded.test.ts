import { test } from 'vitest';
import { SETTINGS, startCrowd, withSeed } from '../support/seeded-turns.ts';

// test/slow/kept-seeded.test.ts does the same with 1,000 turns.

test.each(Object.keys(SETTINGS))(
  'with %s, 12 turns that are cut at random each run once and reach their chat',
  (name) =>
    withSeed(async (seed) => {
      const crowd = await startCrowd(seed, SETTINGS[name]);
      await crowd.chat(12);
      await crowd.stop();
    }),
);
