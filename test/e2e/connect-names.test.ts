import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { Machine, realServer } from '../support/machine.ts';
import { request } from '../support/peers.ts';
import { hasTerminal, inTerminal } from '../support/terminal.ts';

const URL_WITH_TOKEN = 'ws://127.0.0.1:9/?token=s3cret';
const fileOf = ({ home }: Machine) => join(home, 'addresses.json');
const stored = (machine: Machine) => JSON.parse(readFileSync(fileOf(machine), 'utf8'));

test.each(TRANSPORTS)('an address for %s, saved from stdin, serves connect and doctor', async (transport) => {
  const bridge = await startBridge({ transport, command: realServer('everything', 'stdio') });
  const laptop = await bridge.allowedMachine();
  const saved = await laptop.run(['mcp', 'connect', '--save', 'Home', '-'], { input: `${bridge.address}\n` });
  expect(saved).toMatchObject({ code: 0, stdout: expect.stringMatching('thunderbolt mcp connect home') });
  expect(stored(laptop)).toEqual({
    version: 1,
    addresses: [{ name: 'home', protocol: 'mcp', address: bridge.address }],
  });
  expect(statSync(fileOf(laptop)).mode & 0o777).toBe(0o600);
  const { stdout } = await laptop.run(['mcp', 'connect', 'home'], { input: request(1, 'ping') });
  expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: {} });
  expect((await laptop.json('doctor', 'HOME')).tools).toContain('echo');
});

test('names are listed, replaced and forgotten, and no token is ever printed', async () => {
  const laptop = new Machine();
  async function connect(...args: string[]) {
    const { code, stdout, stderr } = await laptop.run(['mcp', 'connect', ...args]);
    expect(stdout + stderr).not.toMatch('s3cret');
    return `${code} ${stdout}${stderr}`;
  }
  const { nodeId } = await laptop.json('iroh', 'id');
  await Promise.all([connect('--save', 'home', nodeId), connect('--save', 'constructor', nodeId)]);
  expect(await connect('--save', 'home', URL_WITH_TOKEN)).toMatch(/^0 Saved ws:\/\/127.0.0.1:9 .* in place of/);
  expect(await connect('--list')).toMatch(/constructor +mcp +bridge \w{10}\nhome +mcp +ws:\/\/127.0.0.1:9$/);
  expect(await connect('home')).toMatch(/^1 .*Cannot reach 127.0.0.1:9/);
  expect(await connect('hmoe')).toMatch(/^1 .*"hmoe" is not a saved name.*constructor, home/);

  const before = stored(laptop);
  for (const [args, problem] of [
    [['--save', URL_WITH_TOKEN, 'home'], 'cannot be the name'],
    [['--save', nodeId, nodeId], 'cannot be the name'],
    [['--save', 'home'], 'no address to save'],
    [['--save', 'home', URL_WITH_TOKEN.slice(5)], 'starts with ws://'],
    [['--save', 'home', `${URL_WITH_TOKEN}#`], 'not a WebSocket URL'],
    [['--save', 'home', nodeId.slice(1)], 'not a node id'],
    [['--save', 'home', nodeId, '--relay', 'off'], 'holds only the address'],
    [['--forget', 'hmoe'], 'not a saved name'],
    [[], 'missing required argument'],
  ] as [string[], string][]) {
    expect(await connect(...args)).toMatch(new RegExp(`^1 error: .*${problem}`));
  }
  expect((await laptop.run(['acp', 'connect', '--save', 'home', nodeId])).stderr).toMatch('Choose another name');
  expect(stored(laptop)).toEqual(before);

  expect(await connect('--forget', 'home')).toBe('0 Forgot "home".');
  expect(stored(laptop).addresses).toEqual([{ name: 'constructor', protocol: 'mcp', address: nodeId }]);

  const damaged = `{"version":1,"addresses":["${URL_WITH_TOKEN}"]}`;
  writeFileSync(fileOf(laptop), damaged);
  expect(await connect('--save', 'other', nodeId)).toMatch(/^1 .*addresses.json is damaged/);
  expect(readFileSync(fileOf(laptop), 'utf8')).toBe(damaged);
});

test.runIf(hasTerminal)('on a terminal the address is asked for, and not shown', async () => {
  const laptop = new Machine();
  const terminal = inTerminal(laptop, ['mcp', 'connect', '--save', 'home', '-']);
  await terminal.shows('ticket, node id or URL');
  terminal.type(`${URL_WITH_TOKEN}\r`);
  expect((await terminal.exited).code).toBe(0);
  expect([stored(laptop).addresses[0].address, terminal.raw.includes('s3cret')]).toEqual([URL_WITH_TOKEN, false]);
});
