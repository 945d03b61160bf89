import { expect, test } from 'vitest';
import { gets } from '../support/account.ts';
import { fixture } from '../support/machine.ts';
import { Device } from '../support/peers.ts';
import { bridgeInTerminal } from '../support/terminal.ts';

test('an unanswered question refuses the device, which may then ask again', async () => {
  const [bridge, phone] = [await bridgeInTerminal(fixture('puppet.mjs')), new Device()];
  expect(await phone.refusal(bridge.address)).toMatch('not allowed (code 1)');
  await bridge.terminal.shows('That question is closed');
  const attempt = gets(phone, bridge);
  await bridge.terminal.shows(/closed[\s\S]*Allow this device/);
  bridge.terminal.type('o\r');
  expect(await attempt).toBe('in');
  expect(await bridge.machine.json('iroh', 'list')).toMatchObject([{ only: ['mcp'] }]);
});
