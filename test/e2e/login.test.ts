import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { version } from '../../package.json';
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

test('--url beats the variable, and the sign-in and its end go to that backend alone, with our version', async () => {
  const [{ machine, backend: other, file }, backend] = [await setUp(), await startBackend()];
  expect((await machine.run(['login', '--url', backend.url])).stdout).toContain(`Signing in at ${backend.url}/v1`);
  expect(await machine.run(['logout'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('here and on the backend'),
    stderr: '',
  });
  expect([[...backend.endedSessions], existsSync(file), other.requests.items]).toEqual([['token-a'], false, []]);
  expect(version).toMatch(/^\d+\.\d+\.\d+$/);
  expect(new Set(backend.requests.items.map(({ headers }) => headers['x-app-version']))).toEqual(new Set([version]));
});

test('logout ends the stored sign-in, and never THUNDERBOLT_TOKEN', async () => {
  const { machine, backend } = await setUp();
  await machine.run(['login']);
  const { stderr } = await machine.run(['logout'], { env: { THUNDERBOLT_TOKEN: 'token-b' } });
  const { headers } = backend.requests.items.at(-1);
  expect([headers.authorization, headers['x-api-key']]).toEqual(['Bearer token-a', undefined]);
  expect(stderr).toMatch('THUNDERBOLT_TOKEN is set');
});

test.each([
  [
    'a backend that drops the request',
    ({ backend }) => Object.assign(backend, { outage: (response) => response.destroy() }),
  ],
  ['a captive portal', ({ backend }) => Object.assign(backend, { outage: (response) => response.end('<html>') })],
  ['a refused version', ({ backend }) => Object.assign(backend, { minAppVersion: '9.0.0' })],
  ['a damaged file', ({ file }) => writeFileSync(file, '{"token":"token-a"')],
])('with %s, logout signs out here and says that the session lives on', async (_, spoil) => {
  const setup = await setUp();
  await setup.machine.run(['login']);
  spoil(setup);
  const { code, stdout, stderr } = await setup.machine.run(['logout']);
  expect([code, existsSync(setup.file)]).toEqual([0, false]);
  expect(stdout).toMatch('Signed out on this machine.');
  expect(stderr).toMatch('The session on the backend was not ended');
  expect(stderr).not.toContain('token-a');
});

test('login says what the account can admit', async () => {
  const { machine, backend } = await setUp();
  const said = async () => (await machine.run(['login'])).stdout;
  backend.accounts['token-a'].add('a'.repeat(64));
  backend.bridges.add('a'.repeat(64));
  expect(await said()).toMatch(/lists none of your devices.*end-to-end encryption.*sync.*iroh allow/);
  backend.accounts['token-a'].add('b'.repeat(64));
  expect(await said()).toMatch('The devices that the account lists can connect.');
  backend.minAppVersion = '9.0.0\x1b[2J';
  expect(await said()).toMatch(/admits no device for now.*requires version 9\.0\.0\\u001b.*Update thunderbolt/);
});

test('login says why it waits for a busy backend', async () => {
  const { machine, backend } = await setUp();
  backend.busy.code = [[429, '1']];
  expect(await machine.run(['login'])).toMatchObject({ code: 0, stderr: 'The backend is busy. Waiting 1 s.' });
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
