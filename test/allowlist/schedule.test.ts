import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { revokeDevice } from '../../src/allowlist/edit.ts';
import { Trust } from '../../src/allowlist/trust.ts';
import { limits } from '../../src/base/limits.ts';
import { putFiles } from '../support/agent.ts';
import { startBackend } from '../support/backend.ts';
import { scratchFolder } from '../support/machine.ts';

// The times here are those that docs/pairing.md promises, on a fake clock. Files and the backend are real.

const [BRIDGE, PHONE] = ['a'.repeat(64), 'b'.repeat(64)];
const realSetTimeout = setTimeout;
let home: string;

beforeEach(() => {
  home = scratchFolder();
  vi.stubEnv('THUNDERBOLT_HOME', home).stubEnv('THUNDERBOLT_TOKEN', undefined);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date', 'performance'] });
});
afterEach(() => void vi.useRealTimers());

const writeAllowlist = (text: string) => putFiles(join(home, 'iroh'), { allowlist: text });

function startTrust() {
  const trust = new Trust({ name: 'mcp', nodeId: BRIDGE }, () => {});
  trust.start();
  return trust;
}

/** Waits for real input and output while the fake clock stands still. `expect.poll` would move it. */
async function becomesTrue(condition: () => boolean) {
  for (let tries = 0; tries < 2000 && !condition(); tries++) await new Promise((wake) => realSetTimeout(wake, 10));
  return condition();
}

// A session's first moments are a case of their own, because a bridge without sessions checks less often.
describe.each([0, 1, 60_001])('%i ms into a session, it is cut off within a second of', (age) => {
  test.each([
    ['a revoke', () => revokeDevice(PHONE)],
    ['its line being deleted', () => writeAllowlist('')],
    ['its line being restricted to another bridge', () => writeAllowlist(`${PHONE} only=docs\n`)],
  ])('%s', async (_, withdraw) => {
    writeAllowlist(`${PHONE}\n`);
    const onLost = vi.fn();
    startTrust().watch(PHONE, onLost);
    await vi.advanceTimersByTimeAsync(age);
    expect(onLost).not.toHaveBeenCalled();
    await withdraw();
    await vi.advanceTimersByTimeAsync(1000);
    expect(onLost).toHaveBeenCalledOnce();
  });

  test('its expiry', async () => {
    writeAllowlist(`${PHONE} expires=${new Date(Date.now() + age + 1).toISOString()}\n`);
    const onLost = vi.fn();
    startTrust().watch(PHONE, onLost);
    await vi.advanceTimersByTimeAsync(age);
    expect(onLost).not.toHaveBeenCalled();
    await vi.advanceTimersByTimeAsync(1 + 1000);
    expect(onLost).toHaveBeenCalledOnce();
  });
});

test.each([
  ['through the account alone', ''],
  ['by hand as well', `${PHONE}\n`],
])('a device that is allowed %s is cut off within 15 s of its revocation in the app', async (_, allowlist) => {
  const [backend, onLost, witness] = [await startBackend(), vi.fn(), 'c'.repeat(64)];
  const devices = backend.accounts['token-a'].add(PHONE).add(witness);
  putFiles(home, { 'auth.json': JSON.stringify({ token: 'token-a', cloudUrl: backend.url }) });
  writeAllowlist(allowlist);
  const trust = startTrust();
  expect(await becomesTrue(() => trust.check(witness).allowed)).toBe(true);
  trust.watch(PHONE, onLost);

  // The worst case: the list has only just been fetched, and the next answer takes as long as one may.
  devices.delete(PHONE);
  const closing = 500;
  await vi.advanceTimersByTimeAsync(15_000 - limits.account.request - closing);
  expect(await becomesTrue(() => !trust.check(PHONE).allowed)).toBe(true);
  await vi.advanceTimersByTimeAsync(closing);
  expect(onLost).toHaveBeenCalledOnce();
});
