import { expect, onTestFinished, test, vi } from 'vitest';
import { Account } from '../../src/account/account.ts';
import { startBackend } from '../support/backend.ts';

const [BRIDGE, PHONE] = ['a'.repeat(64), 'b'.repeat(64)];

test('during an outage the last list holds for 15 minutes and no longer', async () => {
  const backend = await startBackend();
  backend.accounts['token-a'].add(PHONE);
  vi.stubEnv('THUNDERBOLT_CLOUD_URL', backend.url)
    .stubEnv('THUNDERBOLT_TOKEN', 'token-a')
    .useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const account = new Account({ nodeId: BRIDGE, deviceName: 'bridge', onList: async () => {}, onState: () => {} });
  const trustedAfter = async (seconds: number) => {
    vi.setSystemTime(Date.now() + seconds * 1000);
    await account.refresh(0);
    return account.trusts(PHONE);
  };
  expect(await trustedAfter(0)).toBe(true);
  backend.outage = (response) => response.writeHead(503).end();
  expect([await trustedAfter(895), await trustedAfter(6)]).toEqual([true, false]);
  backend.outage = undefined;
  expect(await trustedAfter(2)).toBe(true);
});
