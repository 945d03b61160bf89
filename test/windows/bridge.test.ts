import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { WebSocketPeer } from '../support/peers.ts';
import { NODE, PUPPET, STUBBORN, WindowsMachine, watchStubborn } from './machine.ts';

const NO_SPARE = ['--warm', '0'];

test('the WebSocket bridge carries messages both ways, and wants its token', async () => {
  const bridge = await new WindowsMachine().bridge([NODE, PUPPET]);
  const peer = await bridge.dial();
  const params = ['żółw 🐢\r\n', 'x'.repeat(1_000_000)];
  expect((await peer.call('echo', params)).result).toEqual(params);
  await peer.call('print', { text: '{"jsonrpc":"2.0","method":"crlf"}\r\n' });
  expect(peer.lines.items).toContain('{"jsonrpc":"2.0","method":"crlf"}');
  await expect(WebSocketPeer.dial(`ws://127.0.0.1:${bridge.ready.port}/`)).rejects.toThrow('401');
});

test('a .cmd launcher in a path with a space gets its arguments as typed', async () => {
  const machine = new WindowsMachine();
  machine.installLauncher('server', PUPPET);
  const args = ['two words', 'a&b|c', 'C:\\Program Files (x86)\\', ''];
  const peer = await (await machine.bridge(['server', ...args])).dial();
  expect((await peer.call('about')).result.argv).toEqual(args);
});

test('a launcher that is removed while the bridge runs fails the next client', async () => {
  const machine = new WindowsMachine();
  machine.installLauncher('server', PUPPET);
  const bridge = await machine.bridge(['server'], { flags: NO_SPARE });
  rmSync(join(machine.programs, 'server.cmd'));
  const peer = await bridge.dial();
  await expect(peer.call('echo')).rejects.toThrow(/1011 the command could not be started.*not found/);
});

test('when the client leaves, the launcher, its server and a detached descendant all end', async () => {
  const [machine, { port, running }] = [new WindowsMachine(), await watchStubborn()];
  machine.installLauncher('server', STUBBORN);
  const peer = await (await machine.bridge(['server', port, 'detached'], { flags: NO_SPARE })).dial();
  await peer.call('echo');
  await expect.poll(running).toBe(2);
  peer.drop();
  await expect.poll(running).toBe(0);
});

test('the command ends even where taskkill fails', async () => {
  const { port, running } = await watchStubborn();
  const setup = { flags: NO_SPARE, env: { TASKKILL_IS_FORBIDDEN: '1' } };
  const peer = await (await new WindowsMachine().bridge([NODE, STUBBORN, port], setup)).dial();
  await peer.call('echo');
  await expect.poll(running).toBe(1);
  peer.drop();
  await expect.poll(running).toBe(0);
});

test('a command that exits first ends its session, though a descendant holds its output', async () => {
  const { port, running } = await watchStubborn();
  const bridge = await new WindowsMachine().bridge([NODE, STUBBORN, port, 'detached'], { flags: NO_SPARE });
  const peer = await bridge.dial();
  await peer.call('echo');
  await expect.poll(running).toBe(2);
  expect((await peer.call('exit', { code: 9 })).error.message).toMatch('exited with code 9');
  expect(await bridge.machine.json('stop')).toEqual({ stopped: ['mcp'] });
  expect((await bridge.process.exited).code).toBe(0);
});

test('status shows the bridge and its session, and stop ends them and their processes', async () => {
  const [machine, { port, running }] = [new WindowsMachine(), await watchStubborn()];
  machine.installLauncher('server', STUBBORN);
  const bridge = await machine.bridge(['server', port, 'detached']);
  const peer = await bridge.dial();
  await peer.call('echo');
  expect(await machine.json('status')).toMatchObject([{ name: 'mcp', sessions: [{ path: 'local' }] }]);
  await expect.poll(running).toBe(2);
  expect(await machine.json('stop')).toEqual({ stopped: ['mcp'] });
  expect([(await bridge.process.exited).code, (await peer.closed).code]).toEqual([0, 1001]);
  await expect.poll(running).toBe(0);
  expect(await machine.json('status')).toEqual([]);
  expect(readdirSync(join(machine.home, 'run'))).toEqual([]);
});

test('a name is taken while its bridge runs, and free once that is killed', async () => {
  const machine = new WindowsMachine();
  const start = () => machine.bridge([NODE, PUPPET], { flags: [...NO_SPARE, '--name', 'one'] });
  const first = await start();
  await expect(start()).rejects.toThrow('already');
  await first.process.stop('SIGKILL');
  await expect.poll(() => machine.json('status')).toEqual([]);
  const peer = await (await start()).dial();
  expect((await peer.call('echo', [1])).result).toEqual([1]);
});
