import { expect, onTestFinished, test, vi } from 'vitest';
import { awaitToken, requestGrant } from '../../src/account/sign-in.ts';
import { startBackend } from '../support/backend.ts';

// Waiting moves the clock instead, which the backend in this process reads too.
vi.mock('../../src/base/wait.ts', () => ({ delay: async (wait: number) => void vi.setSystemTime(Date.now() + wait) }));

async function setUp() {
  const backend = await startBackend();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2030-01-01T00:00:00Z') });
  onTestFinished(() => void vi.useRealTimers());
  const [url, announced] = [`${backend.url}/v1`, []];
  const signIn = async () => awaitToken(url, await requestGrant(url, (wait) => announced.push(wait)));
  const times = () => backend.requests.items.map(({ at }) => at);
  const gaps = () => times().flatMap((at, index, all) => (index > 0 ? at - all[index - 1] : []));
  return { backend, signIn, announced, times, gaps };
}

test('a long wait for approval stays within ten requests in any minute', async () => {
  const { backend, signIn, times } = await setUp();
  backend.grantScript = Array(30).fill('authorization_pending');
  expect(await signIn()).toBe('token-a');
  const perMinute = times().map((start) => times().filter((at) => at >= start && at <= start + 60_000).length);
  expect(Math.max(...perMinute)).toBeLessThan(10);
});

test('Retry-After is honoured on both routes, as seconds or a date, and for one request only', async () => {
  const { backend, signIn, announced, gaps } = await setUp();
  backend.busy.code = [[429, 'Tue, 01 Jan 2030 00:00:20 GMT']];
  backend.busy.token = [[429, '42']];
  backend.grantScript = ['authorization_pending'];
  expect(await signIn()).toBe('token-a');
  expect([announced, gaps()]).toEqual([[20_000], [20_000, 100, 42_000, 100]]);
});

test('slow_down adds five seconds for good', async () => {
  const { backend, signIn, gaps } = await setUp();
  backend.grantScript = ['slow_down', 'authorization_pending'];
  await signIn();
  expect(gaps()).toEqual([100, 5100, 5100]);
});

test.each([
  ['code', [[429, '3600']], 'Try again in 60 min', 1],
  ['code', Array(9).fill([503, '1']), 'takes no sign-in for now (HTTP 503)', 3],
  ['token', [[429, '99999999999']], 'The code expired', 2],
])('a %s route that stays busy ends the sign-in (%#)', async (route, answers, message, requests) => {
  const { backend, signIn, times } = await setUp();
  backend.busy[route] = answers;
  await expect(signIn()).rejects.toThrow(message);
  expect(times()).toHaveLength(requests);
});

test('a 426 while polling ends the wait', async () => {
  const { backend, signIn } = await setUp();
  backend.grantScript = [426];
  await expect(signIn()).rejects.toThrow(/requires a later version.*Update thunderbolt/);
});
