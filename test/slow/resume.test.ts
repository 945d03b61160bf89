import { setTimeout as sleep } from 'node:timers/promises';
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

test('a bridge that was frozen goes on with the session, and logs no refusal for the attempts to reach it', async () => {
  const bridge = await startBridge();
  const editor = (await bridge.allowedMachine()).start(['mcp', 'connect', bridge.address]);
  editor.child.stdin.write(`${request(1, 'about')}\n`);
  const { pid } = JSON.parse(await editor.stdout.next()).result;
  bridge.process.child.kill('SIGSTOP');
  await sleep(25_000);
  bridge.process.child.kill('SIGCONT');
  editor.child.stdin.end(request(2, 'about'));
  expect(JSON.parse(await editor.stdout.next()).result.pid).toBe(pid);
  expect(await editor.exited).toMatchObject({ code: 0, stderr: expect.stringMatching(/paused.*resumed/s) });
  expect((await bridge.process.stop()).stderr).not.toMatch('Refused');
});
