import { expect, onTestFinished, test, vi } from 'vitest';
import { Account } from '../../src/account/account.ts';
import { startBackend } from '../support/backend.ts';
import { scratchFolder } from '../support/machine.ts';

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

test('each state says who can connect, and why a device was not admitted', async () => {
  const backend = await startBackend();
  vi.stubEnv('THUNDERBOLT_HOME', scratchFolder())
    .stubEnv('THUNDERBOLT_CLOUD_URL', backend.url)
    .stubEnv('THUNDERBOLT_TOKEN', '');
  const account = new Account({ nodeId: BRIDGE, deviceName: 'bridge', onList: async () => {}, onState: () => {} });
  async function expectState(state: string, detail: RegExp, why: RegExp | undefined) {
    await account.refresh(0);
    expect(account.status).toEqual({ state, detail: expect.stringMatching(detail) });
    expect(account.whyNotListed()).toEqual(why && expect.stringMatching(why));
  }
  await expectState('signed-out', /only devices allowed by hand/, undefined);
  vi.stubEnv('THUNDERBOLT_TOKEN', 'token-a');
  await expectState('active', /lists none of your devices.*encryption.*sync.*iroh allow/, /not list.*encryption.*sync/);
  backend.accounts['token-a'].add(PHONE);
  await expectState('active', /^The devices that the account lists can connect/, /does not list this device/);
  backend.outage = (response) => response.writeHead(503).end();
  await expectState('unreachable', /HTTP 503.*15 min/, /does not answer/);
  expect(account.trusts(PHONE)).toBe(true);
  Object.assign(backend, { outage: undefined, minAppVersion: '9.1.0' });
  await expectState(
    'outdated',
    /requires version 9\.1\.0.*Update thunderbolt.*by hand/,
    /9\.1\.0.*Update thunderbolt\.$/,
  );
  expect(account.trusts(PHONE)).toBe(false);
});
