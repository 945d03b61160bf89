import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/network/**'],
    setupFiles: ['test/support/setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // The tests mostly wait on other processes.
    maxWorkers: 3,
    expect: { poll: { timeout: 20_000, interval: 25 } },
  },
});
