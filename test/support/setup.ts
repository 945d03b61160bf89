import fc from 'fast-check';
import { vi } from 'vitest';

// Each `fc.assert` runs twice: with a fixed seed, so that a known case is always tried, and with a fresh one, so that
// the search goes on from run to run. SEED replays one seed alone.
vi.mock('fast-check', async (importOriginal) => {
  const original = await importOriginal<typeof import('fast-check')>();
  if (process.env.SEED) return original;
  function assert(property, parameters = {}) {
    const withFreshSeed = () => {
      const seed = Math.floor(Math.random() * 2 ** 31);
      console.log(`Replay with SEED=${seed}`);
      return original.assert(property, { ...parameters, seed });
    };
    const withFixedSeed = original.assert(property, parameters);
    return property.isAsync() ? withFixedSeed.then(withFreshSeed) : withFreshSeed();
  }
  return { ...original, assert, default: { ...original.default, assert } };
});

fc.configureGlobal({ seed: Number(process.env.SEED || 20270102), numRuns: Number(process.env.RUNS ?? 200) });
