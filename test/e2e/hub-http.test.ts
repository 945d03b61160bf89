import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import express from 'express';
import { expect, onTestFinished, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { serve } from '../support/http.ts';
import { httpMcp } from '../support/http-mcp.ts';
import { HubMachine } from '../support/hub.ts';
import { appClient } from '../support/mcp-clients.ts';
import { has } from '../support/tools.ts';

test.each([
  ['/mcp', []],
  ['/sse', ['--sse']],
])('%s gets its headers, and after a restart a new session but no repeated call', async (path, flags) => {
  const [machine, remote] = [new HubMachine(), httpMcp()];
  const first = await serve(remote.handle);
  await machine.mustRun(['mcp', 'add', 'web', first.url + path, '--header', 'X-Key: k1', ...flags]);
  const hub = await machine.hub();
  expect((await hub.use('headers'))['x-key']).toBe('k1');
  const stalled = expect(hub.use('stall')).rejects.toThrow('not repeated');
  await expect.poll(() => remote.calls).toContain('stall');
  await first.stop();
  await stalled;
  remote.sessions.clear();
  await serve(remote.handle, first.port);
  await hub.use('headers');
  expect(remote.calls).toEqual(['headers', 'stall', 'headers']);
});

test('calls that meet a forgotten session each run once, on a new one', async () => {
  const remote = httpMcp();
  const hub = await new HubMachine().hub({ flags: ['--url', `${(await serve(remote.handle)).url}/mcp`] });
  await hub.names();
  remote.sessions.clear();
  await Promise.all([hub.use('headers'), hub.use('headers')]);
  expect([remote.calls.length, remote.sessions.size]).toEqual([2, 1]);
});

test('--url bridges one HTTP server to the app without registering it', async () => {
  const { url } = await serve(httpMcp().handle);
  const bridge = await startBridge({ command: [], flags: ['--url', `${url}/mcp`] });
  expect((await appClient(await bridge.dial())).names).toEqual(['headers', 'stall']);
  expect(await bridge.machine.json('mcp', 'list')).toEqual([]);
});

test('a header does not follow a redirect to another origin', async () => {
  const [machine, visits] = [new HubMachine(), []];
  const elsewhere = await serve((request, response) => response.end(`${visits.push(request.url)}`));
  const { url } = await serve((_, response) => response.writeHead(307, { location: elsewhere.url }).end());
  await machine.mustRun(['mcp', 'add', 'web', url, '--header', 'X-Key: k1']);
  expect([await (await machine.hub()).names(), visits]).toEqual([[], []]);
});

test.runIf(has('openssl', 'version')).each(['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS'])(
  'HTTPS_PROXY and a private CA in %s are honoured',
  async (variable) => {
    const machine = new HubMachine();
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(machine.folder, name));
    const subject = ['-subj', '/CN=mcp.invalid', '-addext', 'subjectAltName=DNS:mcp.invalid'];
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
      { stdio: 'ignore' },
    );
    const secure = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, httpMcp().handle).listen(
      0,
      '127.0.0.1',
    );
    onTestFinished(() => secure.close().closeAllConnections());
    await once(secure, 'listening');
    const proxy = await serve(() => {});
    proxy.server.on('connect', (_, socket) => {
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(secure.address().port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    machine.env.HTTPS_PROXY = proxy.url;
    const names = async () => (await machine.hub({ flags: ['--url', 'https://mcp.invalid/mcp'] })).names();
    expect(await names()).toEqual([]);
    machine.env[variable] = cert;
    expect(await names()).toEqual(['headers', 'stall']);
  },
);

/** The SDK's own authorization server, with short-lived tokens and refresh tokens that work once. */
async function startProtected({ lifetime = 3600, registration = true } = {}) {
  const app = express();
  const { url } = await serve(app);
  const provider = new DemoInMemoryAuthProvider();
  const state = { issued: 0, refusals: 0, valid: '' };
  const issue = () => {
    state.valid = `access-${++state.issued}`;
    return {
      access_token: state.valid,
      token_type: 'bearer',
      expires_in: lifetime,
      refresh_token: `refresh-${state.issued}`,
    };
  };
  provider.exchangeAuthorizationCode = async () => issue();
  provider.exchangeRefreshToken = async (_, token) =>
    token === `refresh-${state.issued}` ? issue() : Promise.reject(new Error('used'));
  provider.verifyAccessToken = async (token) => {
    if (token === state.valid) return { token, clientId: 'client', scopes: [], expiresAt: Date.now() };
    state.refusals++;
    throw new InvalidTokenError('no');
  };
  if (!registration) provider.clientsStore.registerClient = undefined;
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url), resourceServerUrl: new URL(`${url}/mcp`) }));
  app.all('/mcp', requireBearerAuth({ verifier: provider }), httpMcp().handle);
  const machine = new HubMachine();
  await machine.mustRun(['mcp', 'add', 'web', `${url}/mcp`]);
  return { machine, state };
}

async function signIn(machine: HubMachine) {
  const login = machine.start(['mcp', 'login', 'web']);
  const link = new URL(await login.stdout.find((line) => line.startsWith('http')));
  expect(link.searchParams.get('code_challenge_method')).toBe('S256');
  expect((await fetch(`${link.searchParams.get('redirect_uri')}?code=x&state=wrong`)).status).toBe(400);
  await fetch(link);
  expect((await login.exited).code).toBe(0);
}

test('OAuth: sign in, recover from a refused token, and sign out', async () => {
  const { machine, state } = await startProtected();
  const before = await machine.hub();
  expect(await before.names()).toEqual([]);
  await expect.poll(() => before.log.text).toMatch('thunderbolt mcp login web');
  await signIn(machine);
  const folder = join(machine.home, 'mcp/tokens');
  expect(readFileSync(join(folder, readdirSync(folder)[0]), 'utf8')).not.toMatch(/access-1|refresh-1/);
  const hubs = [await machine.hub(), await machine.hub()];
  const tokens = () => Promise.all(hubs.map(async (hub) => (await hub.use('headers')).authorization));
  expect(await tokens()).toEqual(Array(2).fill('Bearer access-1'));
  state.valid = '';
  expect(await tokens()).toEqual(Array(2).fill('Bearer access-2'));
  await machine.mustRun(['mcp', 'logout', 'web']);
  await expect(hubs[0].use('headers')).rejects.toThrow('sign-in');
});

test('OAuth: a token is refreshed before it expires', async () => {
  const { machine, state } = await startProtected({ lifetime: 6 });
  await signIn(machine);
  const hub = await machine.hub();
  await expect.poll(async () => (await hub.use('headers')).authorization, { interval: 300 }).toBe('Bearer access-2');
  expect(state.refusals).toBe(0);
});

test('OAuth: without registration, the advice is a token header', async () => {
  const { machine } = await startProtected({ registration: false });
  await expect(machine.mustRun(['mcp', 'login', 'web'])).rejects.toThrow('mcp set web --header Authorization');
});
