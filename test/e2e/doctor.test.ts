import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { signedIn } from '../support/account.ts';
import { putFiles } from '../support/agent.ts';
import { allow, startBridge, TRANSPORTS } from '../support/bridge.ts';
import { serve } from '../support/http.ts';
import { CLI, fixture, Machine, realServer } from '../support/machine.ts';

async function findings(machine: Machine, ...flags: string[]) {
  const { code, stdout } = await machine.run(['doctor', '--json', ...flags]);
  return {
    code,
    ...Object.fromEntries(JSON.parse(stdout).map(({ check, result, detail }) => [check, `${result}: ${detail}`])),
  };
}
const like = (patterns: Record<string, RegExp>) =>
  Object.fromEntries(Object.entries(patterns).map(([check, pattern]) => [check, expect.stringMatching(pattern)]));

test('what is merely not set up is a note', async () => {
  expect(await findings(new Machine())).toMatchObject(
    like({ binding: /^ok/, state: /^ok/, relay: /^note/, account: /^note.*login/, model: /^note.*config/ }),
  );
});

test('each failure comes with its remedy, and the exit is not zero', async () => {
  const { machine, signIn } = await signedIn();
  expect((await findings(machine)).account).toMatch(/^ok.*1 device/);
  signIn('expired');
  allow(machine, '');
  putFiles(machine.home, { 'config.json': '{"provider":"groq"}' });
  chmodSync(join(machine.home, 'auth.json'), 0o644);
  putFiles(machine.folder, { 'bin/bwrap': '#!/bin/sh\necho no namespaces >&2; exit 1' });
  chmodSync(join(machine.folder, 'bin/bwrap'), 0o755);
  machine.limitPathTo('bin');
  expect(await findings(machine, '--relay', 'http://127.0.0.1:1')).toMatchObject({
    code: 1,
    ...like({
      state: /^failed.*chmod/,
      relay: /^failed.*--relay/,
      account: /^failed.*login/,
      model: /^failed.*GROQ_API_KEY/,
      sandbox: /no namespaces|needs Linux/,
    }),
  });
});

test('a backend that refuses this version is explained, also when only a bridge has the credential', async () => {
  const { machine, backend, start } = await signedIn();
  backend.minAppVersion = '9.1.0';
  expect((await findings(machine)).account).toMatch(/^failed.*requires version 9\.1\.0.*Update thunderbolt/);
  await machine.run(['logout']);
  await start(/"state":"outdated"/, { THUNDERBOLT_TOKEN: 'token-a', THUNDERBOLT_CLOUD_URL: backend.url });
  expect((await findings(machine)).account).toMatch(/^failed: Bridge "mcp".*requires version 9\.1\.0/);
});

test('a relay behind a private CA has its certificate named, even if Node is told to trust that CA', async () => {
  const machine = new Machine();
  const issue = (name: string, options: string) => {
    const request = `req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
    execFileSync('openssl', `${request} ${options}`.split(' '), { cwd: machine.folder, stdio: 'ignore' });
  };
  issue('ca', '-addext keyUsage=keyCertSign');
  issue('relay', '-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE');
  const [key, cert] = ['relay.key', 'relay.pem'].map((file) => readFileSync(join(machine.folder, file)));
  const relay = createServer({ key, cert }, (_, response) => response.end()).listen(0, '127.0.0.1');
  onTestFinished(() => relay.close().closeAllConnections());
  await once(relay, 'listening');
  machine.env.NODE_EXTRA_CA_CERTS = join(machine.folder, 'ca.pem');
  const found = await findings(machine, '--relay', `https://127.0.0.1:${relay.address().port}`);
  expect(found.relay).toMatch(/^failed.*likely cause is the certificate.*UNABLE_TO_VERIFY_LEAF_SIGNATURE.*private CA/);
});

test('a silent relay on a machine with a proxy has the proxy named, without its address', async () => {
  const [machine, silent] = [new Machine(), await serve((_, response) => response.destroy())];
  machine.env.HTTPS_PROXY = `http://user:password@127.0.0.1:${silent.port}`;
  const { relay } = await findings(machine, '--relay', silent.url);
  expect(relay).toMatch(/^failed.*likely cause is the proxy: HTTPS_PROXY is set/);
  expect(relay).not.toContain('password');
});

test.each(TRANSPORTS)('a bridge over %s is dialed and described', async (transport) => {
  const examine = async (protocol: string, command: string[]) => {
    const bridge = await startBridge({ transport, protocol, command });
    return (await bridge.allowedMachine()).json('doctor', bridge.address);
  };
  const link = { path: transport === 'iroh' ? 'direct' : 'local', rttMs: expect.any(Number) };
  expect(await examine('mcp', realServer('everything', 'stdio'))).toMatchObject({
    ...link,
    tools: expect.arrayContaining(['echo']),
  });
  expect(await examine('acp', [...CLI, 'acp', 'serve'])).toEqual({ ...link, protocol: 'acp', name: 'thunderbolt' });
  expect(await examine('mcp', fixture('stateless-server.mjs'))).toMatchObject({ tools: ['greet'] });
  await expect(examine('mcp', ['sh', '-c', 'exit 3'])).rejects.toThrow('exited with code 3');
});

test('a refusal names the command for the host', async () => {
  await expect(new Machine().json('doctor', (await startBridge()).address)).rejects.toThrow(
    /thunderbolt iroh allow [0-9a-f]{64}/,
  );
});
