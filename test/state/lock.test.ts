import { once } from 'node:events';
import { existsSync, renameSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tryLock } from '../../src/state/lock.ts';
import { Machine } from '../support/machine.ts';

/** A socket file that nobody listens on, as a taker's is after a crash, and also just before it listens. */
async function silentClaim(path: string) {
  const server = createServer().listen(`${path}~`);
  await once(server, 'listening');
  renameSync(`${path}~`, path);
  await once(server.close(), 'close');
}

test('only the winner of a lock clears away a claim that looks dead', async () => {
  const { home } = new Machine();
  vi.stubEnv('THUNDERBOLT_HOME', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const claim = join(home, 'run', 'list.silent');

  const holder = await tryLock('list');
  await silentClaim(claim);
  expect(await tryLock('list')).toBeUndefined();
  expect(existsSync(claim)).toBe(true);

  holder.release();
  const next = await tryLock('list');
  expect(existsSync(claim)).toBe(false);
  next.release();
});
