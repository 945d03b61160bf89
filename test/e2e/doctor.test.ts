import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signedIn } from '../support/account.ts';
import { putFiles } from '../support/agent.ts';
import { allow, startBridge, TRANSPORTS } from '../support/bridge.ts';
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
  machine.env.PATH = join(machine.folder, 'bin');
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
