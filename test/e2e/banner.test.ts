import { afterEach, expect, test, vi } from 'vitest';
import { ticketLines, urlLines } from '../../src/cli/banner.ts';
import { putFiles } from '../support/agent.ts';
import { fixture, Machine, scratchFolder } from '../support/machine.ts';

afterEach(() => void vi.unstubAllEnvs());

async function stepsFor(relay, state = {}) {
  const home = scratchFolder();
  putFiles(home, state);
  vi.stubEnv('THUNDERBOLT_HOME', home);
  const address = { ticket: 'endpointabc', nodeId: '0'.repeat(64), relay, relayUrl: undefined, directAddresses: [] };
  return (await ticketLines('acp', address)).join('\n');
}

test('a ticket leads to the hosted app, unless the user has their own', async () => {
  const signedIn = { 'auth.json': JSON.stringify({ token: 'token', cloudUrl: 'http://127.0.0.1:9/v1' }) };
  expect(await stepsFor('online')).toContain('Paste the ticket at https://app.thunderbolt.io/settings/agents');
  expect(await stepsFor('online', signedIn)).toContain('Paste the ticket in your app, under Settings → Agents');
  vi.stubEnv('THUNDERBOLT_APP_URL', 'https://app.example/');
  expect(await stepsFor('online', signedIn)).toContain('at https://app.example/settings/agents');
});

test.each(['off', 'unreachable'])('with the relay %s, nobody is told to paste the ticket', async (relay) => {
  expect(await stepsFor(relay)).toMatch(/the app cannot reach[\s\S]*thunderbolt acp connect endpointabc/);
  expect(await stepsFor(relay)).not.toMatch(/paste/i);
});

test.each([
  ['mcp', 'takes no WebSocket for MCP'],
  ['acp', 'only the desktop app takes one, on port 8839 or 8840'],
])('a WebSocket banner for %s says who can use it, and gives the iroh command', async (protocol, who) => {
  const command = fixture('puppet.mjs', '--token=hunter22');
  const bridge = new Machine().start([protocol, '--port', '0', '--name', 'one', '--', ...command]);
  const advice = await bridge.stdout.find((line) => line.includes('--transport iroh'));
  expect(advice).toMatch(
    new RegExp(`^  thunderbolt ${protocol} --transport iroh --name one -- .*puppet.mjs '--token=\\*+'$`),
  );
  const banner = bridge.stdout.items.join('\n');
  expect(banner).toMatch(/--token=\*\*\*[\s\S]*ws:\/\/127\.0\.0\.1:\d+\/\?token=/);
  expect([banner.includes(who), /paste/i.test(banner)]).toEqual([true, false]);
});

test("on the app's port the desktop app is named, and the iroh command keeps the sandbox", () => {
  const sandbox = { variables: { A: 'private' }, allowPaths: ['/a b'], readPaths: ['/r'], network: false };
  const config = { protocol: 'acp', target: { kind: 'command', command: ['agent'], sandbox } };
  expect(urlLines(config, 'ws://', 8839).slice(-3)).toEqual([
    expect.stringMatching('desktop app .* Cloud Proxy off'),
    expect.stringMatching('browser or on a phone'),
    "  thunderbolt acp --transport iroh --sandbox --env A --allow-path '/a b' --read-path /r --no-network -- agent",
  ]);
});
