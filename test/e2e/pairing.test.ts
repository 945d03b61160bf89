import { describe, expect, test } from 'vitest';
import { gets } from '../support/account.ts';
import { putFiles } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { fixture, Machine } from '../support/machine.ts';
import { Device } from '../support/peers.ts';
import { bridgeInTerminal, hasTerminal, inTerminal } from '../support/terminal.ts';

const pendingIds = async (machine: Machine) => (await machine.json('iroh', 'pending')).map(({ nodeId }) => nodeId);

test('knocks are remembered within bounds, and a prefix is never taken unseen', async () => {
  const machine = new Machine();
  const old = (index: number, age: number) => ({
    nodeId: `${index}`.padStart(64, '0'),
    bridge: 'mcp',
    at: Date.now() - age,
  });
  const knocks = [old(99, 25 * 3600_000), ...Array.from({ length: 49 }, (_, index) => old(index, 1000 + index))];
  putFiles(machine.home, { 'iroh/pending.json': JSON.stringify({ version: 1, knocks }) });
  expect(await pendingIds(machine)).toHaveLength(49);
  const bridge = await startBridge({ machine });
  const [first, second] = [new Device(), new Device()];
  for (const device of [first, first, second]) await device.refusal(bridge.address);
  await expect.poll(async () => (await pendingIds(machine)).slice(0, 2)).toEqual([second.id, first.id]);
  expect(await pendingIds(machine)).toHaveLength(50);
  const { code, stderr } = await machine.run(['iroh', 'allow', first.id.slice(0, 8)], { input: 'y\n' });
  expect([code, stderr]).toEqual([1, expect.stringContaining(`iroh allow ${first.id}`)]);
});

describe.runIf(hasTerminal)('on a terminal', () => {
  test('a prefix is allowed after the whole id is confirmed', async () => {
    const [bridge, phone] = [await startBridge(), new Device()];
    await phone.refusal(bridge.address);
    await expect.poll(() => pendingIds(bridge.machine)).toEqual([phone.id]);
    for (const [keys, code] of [
      ['\r', 1],
      ['y\r', 0],
    ] as const) {
      const terminal = inTerminal(bridge.machine, ['iroh', 'allow', phone.id.slice(0, 6)]);
      await terminal.shows(new RegExp(`${phone.id}\\s+Allow this device`));
      terminal.type(keys);
      expect((await terminal.exited).code).toBe(code);
    }
    expect([await gets(phone, bridge), await pendingIds(bridge.machine)]).toEqual(['in', []]);
  });

  test('a yes lets the first attempt through, one question at a time, and the default is no', async () => {
    const bridge = await bridgeInTerminal(fixture('puppet.mjs'));
    const { terminal } = bridge;
    const [phone, stranger] = [new Device(), new Device()];
    expect(terminal.screen()).toMatch(/[▀▄█]{3}/);
    const attempts = Promise.all([gets(phone, bridge), gets(phone, bridge)]);
    await bridge.asksAbout(phone);
    const refusal = stranger.refusal(bridge.address);
    await expect.poll(() => pendingIds(bridge.machine)).toContain(stranger.id);
    expect(terminal.screen()).not.toContain(stranger.id);
    terminal.type('y\ry\r');
    expect(await attempts).toEqual(['in', 'in']);
    await terminal.shows('A name for it');
    const label = 'My "Phone" #2';
    terminal.type(`${label}\r`);
    await bridge.asksAbout(stranger);
    terminal.type('\r');
    expect([await refusal, await stranger.refusal(bridge.address)]).toEqual(
      Array(2).fill(expect.stringMatching('code 1')),
    );
    expect(terminal.screen().match(/wants to connect/g)).toHaveLength(2);
    expect(await bridge.machine.json('iroh', 'list')).toMatchObject([{ nodeId: phone.id, label, only: null }]);
    expect((await bridge.machine.json('status'))[0].sessions).toMatchObject([{ label }, { label }]);
  });

  test('keys typed earlier answer nothing, `iroh allow` does, and Ctrl-C stops the bridge', async () => {
    const bridge = await bridgeInTerminal(fixture('puppet.mjs'));
    const [phone, other] = [new Device(), new Device()];
    bridge.terminal.type('y\ryes');
    await bridge.terminal.shows(/y\s+yes/);
    const attempt = gets(phone, bridge);
    await bridge.asksAbout(phone);
    expect(await bridge.machine.json('iroh', 'list')).toEqual([]);
    await bridge.machine.json('iroh', 'allow', phone.id);
    expect(await attempt).toBe('in');
    void other.refusal(bridge.address);
    await bridge.asksAbout(other);
    bridge.terminal.type('\x03');
    expect((await bridge.terminal.exited).code).toBe(0);
  });

  test('naming a device does not let it back if it was revoked meanwhile', async () => {
    const bridge = await bridgeInTerminal(fixture('puppet.mjs'));
    const [phone, next] = [new Device(), new Device()];
    const attempt = gets(phone, bridge);
    await bridge.asksAbout(phone);
    bridge.terminal.type('y\r');
    await Promise.all([attempt, bridge.terminal.shows('A name for it')]);
    await bridge.machine.json('iroh', 'revoke', phone.id);
    bridge.terminal.type('phone\r');
    void next.refusal(bridge.address);
    await bridge.asksAbout(next);
    expect(await phone.refusal(bridge.address)).toMatch('revoked');
  });

  test('a line of the log goes above an open question, which keeps what was typed', async () => {
    const bridge = await bridgeInTerminal(fixture('puppet.mjs'));
    const { terminal } = bridge;
    const phone = new Device();
    const reply = phone.dial(bridge.address).then((peer) => peer.call('echo').then(() => peer));
    await bridge.asksAbout(phone);
    terminal.type('y\r');
    const [peer] = await Promise.all([reply, terminal.shows('A name for it')]);
    terminal.type('tab');
    await terminal.shows(/tab$/);
    await peer.call('complain', { text: 'meanwhile\n' });
    await terminal.shows(/\r[\d:]+ info +stderr: meanwhile\s+A name for it.*: tab$/);
    terminal.type('let\r');
    await expect.poll(() => bridge.machine.json('iroh', 'list')).toMatchObject([{ label: 'tablet' }]);
  });

  test('Ctrl-S holds up no call, and the log says what it dropped', async () => {
    const bridge = await bridgeInTerminal(fixture('puppet.mjs'));
    const [phone, stranger] = [new Device(), new Device()];
    await bridge.machine.json('iroh', 'allow', phone.id);
    const peer = await phone.dial(bridge.address);
    await peer.call('echo');
    await bridge.terminal.shows('connected');
    bridge.terminal.type('\x13');
    const text = `${'x'.repeat(10_000)}\n`.repeat(50);
    for (let round = 0; round < 20; round++) await peer.call('complain', { text });
    void stranger.refusal(bridge.address);
    await expect.poll(() => pendingIds(bridge.machine)).toContain(stranger.id);
    expect((await peer.call('echo', [1])).result).toEqual([1]);
    expect(bridge.terminal.screen()).not.toContain('dropped');
    bridge.terminal.type('\x11');
    await bridge.terminal.shows(/\d+ lines of this log dropped/);
  });

  test("a command's last words are shown before its bridge exits", async () => {
    const { machine, terminal } = await bridgeInTerminal(['sh', '-c', 'cat; seq 1000 >&2']);
    terminal.type('\x13');
    await machine.run(['stop']);
    terminal.type('\x11');
    expect((await terminal.exited).code).toBe(0);
    expect(terminal.screen()).toContain('stderr: 1000');
  });

  test("a child's escape sequences reach the terminal as text", async () => {
    const { terminal } = await bridgeInTerminal(['sh', '-c', String.raw`printf '\033]0;title\007\rforged\n' >&2; cat`]);
    await terminal.shows(String.raw`stderr: \u001b]0;title\u0007\u000dforged`);
    expect(terminal.raw).not.toContain('\x1b]0;');
  });
});
