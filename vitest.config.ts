import { defineConfig } from 'vitest/config';

/** Suites that `npm test` leaves out, because they take minutes or need more than Node. */
const SEPARATE = ['slow', 'install', 'network', 'soak'];

export default defineConfig({
  test: {
    setupFiles: ['test/support/setup.ts'],
    testTimeout: 60_000,
    // The tests mostly wait on other processes.
    maxWorkers: 3,
    expect: { poll: { timeout: 20_000, interval: 25 } },
    projects: [
      {
        extends: true,
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: [...SEPARATE, 'windows'].map((name) => `test/${name}/**`),
        },
      },
      ...SEPARATE.map((name) => ({
        extends: true,
        test: { name, include: [`test/${name}/*.test.ts`], testTimeout: 600_000 },
      })),
      {
        extends: true,
        test: { name: 'windows', include: ['test/windows/*.test.ts'], globalSetup: ['test/windows/wine.ts'] },
      },
    ],
  },
});
