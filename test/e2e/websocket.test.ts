import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { CLI, Machine, Running } from '../support/machine.ts';
import { WebSocketPeer } from '../support/peers.ts';

const statusOf = (url: string, origin?: string) =>
  WebSocketPeer.dial(url, { origin }).then(
    () => 101,
    ({ message }) => Number(/\d+$/.exec(message)),
  );

test('path, origin and token are checked in that order, and the token is printed once', async () => {
  const env = { THUNDERBOLT_APP_ORIGIN: 'https://one.example, https://Two.example/' };
  const { address, process } = await startBridge({ transport: 'wss', env });
  const [, base, token] = /^(ws:\/\/127\.0\.0\.1:\d+)\/\?token=([0-9a-f]{64})$/.exec(address);
  expect(await statusOf(`${base}/other?token=${token}`, 'https://evil.example')).toBe(404);
  for (const origin of [
    'https://evil.example',
    'null',
    'http://localhost:14200',
    'http://localhost:1420.evil.example',
  ]) {
    expect(await statusOf(address, origin)).toBe(403);
  }
  for (const query of [
    '',
    '?token=',
    `?token=${token}0`,
    `?token=${token.slice(0, -1)}x`,
    `?token=${'é'.repeat(64)}`,
  ]) {
    expect(await statusOf(`${base}/${query}`)).toBe(401);
  }
  const app = ['http://localhost:1420', 'tauri://localhost', 'http://tauri.localhost'];
  for (const origin of [undefined, ...app, 'https://one.example', 'https://two.example']) {
    expect(await statusOf(address, origin)).toBe(101);
  }
  expect((await fetch(address.replace('ws:', 'http:'))).status).toBe(426);
  const { stdout, stderr } = await process.stop();
  expect((stdout + stderr).split(token)).toHaveLength(2);
});

test('the token is new at each start, unless --token-file keeps it', async () => {
  const machine = new Machine();
  const file = join(machine.folder, 'token');
  const tokenOf = async (...flags: string[]) => {
    const bridge = await startBridge({ transport: 'wss', machine, flags });
    return new URL(bridge.address).searchParams.get('token');
  };
  expect(await tokenOf()).not.toBe(await tokenOf());
  const kept = await tokenOf('--token-file', 'token');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  writeFileSync(file, `\ufeff${kept}\r\n`);
  expect(await tokenOf('--token-file', file)).toBe(kept);
  writeFileSync(file, 'short');
  await expect(tokenOf('--token-file', file)).rejects.toThrow(/token is damaged/);
  expect(readFileSync(file, 'utf8')).toBe('short');
});

test('a taken port is one line with the remedy, and the command is not started', async () => {
  const { ready, machine } = await startBridge({ transport: 'wss' });
  const result = await machine.run(['mcp', '--port', `${ready.port}`, '--', 'touch', 'started']);
  expect(result).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(`^error: Port ${ready.port} is in use.*--port.*$`),
  });
  expect(() => statSync(join(machine.folder, 'started'))).toThrow();
});

test('idle sockets cannot lock a client out', async () => {
  const bridge = await startBridge({ transport: 'wss' });
  const idlers = [];
  for (let count = 0; count < 300; count++) {
    idlers.push(
      connect(bridge.ready.port, '127.0.0.1')
        .on('error', () => {})
        .resume(),
    );
    await once(idlers[count], 'connect');
  }
  expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
  await expect.poll(() => idlers[0].destroyed).toBe(true);
  for (const idler of idlers) idler.destroy();
});

test('running out of descriptors fails a session, not the bridge', async () => {
  const machine = new Machine();
  const limited = ['sh', '-c', 'ulimit -n 100 && exec "$@"', '-', ...CLI, 'mcp', '--port', '0', '--json', '--'];
  const bridge = new Running([...limited, 'sh', '-c', 'read line; exec cat'], { env: machine.env });
  const { url } = JSON.parse(await bridge.stdout.next());
  for (let count = 0; count < 25; count++) await WebSocketPeer.dial(url);
  await bridge.logged(/could not be started \(EMFILE\)/);
  expect((await bridge.stop()).code).toBe(0);
});
