import { expect, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { request } from '../support/peers.ts';

test('a resuming connection whose opening is late is dropped, not refused', async () => {
  const bridge = await startBridge();
  const connection = await bridge.device.connect(bridge.address, 'thunderbolt/mcp/resumable/0');
  expect(await connection.closed()).toMatch('(code 4)');
});

test('messages of the largest size pass through connect both ways', async () => {
  const bridge = await startBridge();
  const laptop = await bridge.allowedMachine();
  const padding = 'x'.repeat((64 << 20) - request(1, 'large', { size: 10_000_000, padding: '' }).length);
  const size = (16 << 20) - 48;
  const { code, stdout } = await laptop.run(['mcp', 'connect', bridge.address], {
    input: request(1, 'large', { size, padding }),
  });
  expect([code, JSON.parse(stdout).result.length]).toEqual([0, size]);
});
