import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBackend } from '../support/backend.ts';
import { Machine } from '../support/machine.ts';

async function setUp(suffix = '') {
  const [machine, backend] = [new Machine(), await startBackend()];
  machine.env.THUNDERBOLT_CLOUD_URL = backend.url + suffix;
  return { machine, backend, file: join(machine.home, 'auth.json') };
}

test.each(['', '/', '/v1', '/v1/'])(
  'login stores the token from the header privately (URL ending %j)',
  async (suffix) => {
    const { machine, backend, file } = await setUp(suffix);
    backend.grantScript = ['authorization_pending', 502];
    const { code, stdout } = await machine.run(['login']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/device\?code=WXYZ\n.*WXYZ/)]);
    expect(stdout).not.toContain('token-a');
    expect(backend.requests.items[1].body).toEqual({
      grant_type: 'urn:ietf:params:oauth:grant-type:device_code',
      device_code: 'device-code',
      client_id: 'thunderbolt-cli',
    });
    expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ token: 'token-a', cloudUrl: `${backend.url}/v1` });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    await machine.run(['logout']);
    expect(existsSync(file)).toBe(false);
  },
);

test('slow_down adds five seconds', async () => {
  const { machine, backend } = await setUp();
  backend.grantScript = ['slow_down'];
  await machine.run(['login']);
  const [, first, second] = backend.requests.items;
  expect(second.at - first.at).toBeGreaterThanOrEqual(5000);
});

test.each([
  [['access_denied'], 600, 'was denied'],
  [['expired_token'], 600, 'expired'],
  [Array(100).fill('authorization_pending'), 0.3, 'expired'],
])('a sign-in that fails stores nothing (%#)', async (grantScript, expiresIn, message) => {
  const { machine, backend, file } = await setUp();
  Object.assign(backend, { grantScript, expiresIn });
  expect(await machine.run(['login'])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(existsSync(file)).toBe(false);
});
