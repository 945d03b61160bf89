import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { isRunning, Machine, scratchFolder } from '../support/machine.ts';
import { request } from '../support/peers.ts';

const CLOSE_CODES = {
  wss: { failed: 1011, busy: 1013, shutdown: 1001, done: 1000 },
  iroh: { failed: 2, busy: 1, shutdown: 3, done: 0 },
};

function journalled() {
  const file = join(scratchFolder(), 'journal');
  const entries = () => (existsSync(file) ? readFileSync(file, 'utf8').match(/^(start|exit) \d+/gm) : null) ?? [];
  const started = () => entries().flatMap((entry) => (entry.startsWith('start') ? Number(entry.slice(6)) : []));
  return { env: { PUPPET_JOURNAL: file }, entries, started };
}

describe.each(TRANSPORTS)('processes over %s', (transport) => {
  const codes = CLOSE_CODES[transport];

  test('no stubborn grandchild outlives twenty dropped connections', async () => {
    const bridge = await startBridge({ transport });
    const pids = [];
    for (let round = 0; round < 20; round++) {
      const peer = await bridge.dial();
      pids.push(...(await peer.call('launch')).result);
      peer.drop();
    }
    expect(new Set(pids).size).toBe(40);
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });

  test('a descendant is ended even if it left the group and cleared its environment', async () => {
    const peer = await (await startBridge({ transport })).dial();
    const pids = (await peer.call('launch', { detached: true, env: {} })).result;
    peer.drop();
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });

  test.runIf(process.platform === 'linux')('a detached orphan of a crashed command is ended', async () => {
    const peer = await (await startBridge({ transport })).dial();
    const pids = (await peer.call('launch', { detached: true })).result;
    expect((await peer.call('exit', { code: 9 })).error.message).toMatch('code 9');
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)(
    '%s ends every process and frees the name and port',
    async (signal) => {
      const { env, started } = journalled();
      const bridge = await startBridge({ transport, env, flags: ['--warm', '1', '--name', 'one'] });
      const peer = await bridge.dial();
      await peer.send(request('open', 'never'));
      const pids = (await peer.call('launch')).result;
      await expect.poll(started).toHaveLength(2);
      expect((await bridge.process.stop(signal)).code).toBe(0);
      expect([...pids, ...started()].filter(isRunning)).toEqual([]);
      expect((await peer.closed).code).toBe(codes.shutdown);
      expect(JSON.parse(peer.lines.items.at(-1))).toMatchObject({ id: 'open', error: { code: -32603 } });
      expect(readdirSync(join(bridge.machine.home, 'run'))).toEqual([]);
      const samePlace =
        transport === 'wss' ? ['--port', `${bridge.ready.port}`] : ['--bind', bridge.ready.directAddresses[0]];
      await startBridge({ transport, machine: bridge.machine, flags: ['--name', 'one', ...samePlace] });
    },
  );

  test('SIGKILL of the bridge leaves no command behind', async () => {
    const bridge = await startBridge({ transport });
    const pids = (await (await bridge.dial()).call('launch', { detached: process.platform === 'linux' })).result;
    await bridge.process.stop('SIGKILL');
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });

  test('when the command dies, its last words arrive and each open request gets its status', async () => {
    const bridge = await startBridge({ transport });
    const peer = await bridge.dial();
    await peer.send('{"jsonrpc":"2.0","id":9007199254740993,"method":"never"}');
    await peer.send(request('cancelled', 'never'));
    await peer.send(request(undefined, 'notifications/cancelled', { requestId: 'cancelled' }));
    await peer.send(request('last', 'exit', { code: 3, text: request(undefined, 'farewell'), stderr: 'no config' }));
    expect((await peer.closed).code).toBe(codes.failed);
    const error = '"error":{"code":-32603,"message":"No reply: the command exited with code 3."}}';
    await expect
      .poll(() => peer.lines.items)
      .toEqual([
        request(undefined, 'farewell'),
        `{"jsonrpc":"2.0","id":9007199254740993,${error}`,
        `{"jsonrpc":"2.0","id":"last",${error}`,
      ]);
    await bridge.process.logged(/stderr: no config/);
    await bridge.process.logged(/exited with code 3/);
    expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
  });

  test('a slow reader still gets all that a finished command wrote', async () => {
    const bridge = await startBridge({ transport });
    const peer = await bridge.dial();
    await peer.call('echo');
    peer.pause();
    const text = `${request(undefined, 'part', ['x'.repeat(1000)])}\n`.repeat(300);
    await peer.send(request(undefined, 'exit', { code: 0, text }));
    await (transport === 'iroh' ? peer.closed : bridge.process.logged(/disconnected/));
    peer.resume();
    expect((await peer.closed).code).toBe(codes.done);
    await expect.poll(() => peer.lines.items.length).toBe(301);
  });

  test('a command that fails at start is reported once, and fails each client', async () => {
    const script = 'console.log("see the manual"); console.error("no config"); process.exit(3)';
    const bridge = await startBridge({ transport, command: [process.execPath, '-e', script] });
    await bridge.process.logged(/exited with code 3 before any client/);
    expect((await (await bridge.dial()).call('initialize')).error.message).toMatch('exited with code 3');
    await expect.poll(() => bridge.process.stderr.items.filter((line) => /spare-died/.test(line))).toHaveLength(2);
    const { stderr } = await bridge.process.stop();
    expect(stderr.match(/stderr: no config/g)).toHaveLength(3);
    expect(stderr.match(/stdout: see the manual/g)).toHaveLength(3);
  });

  test('a command that does not exist stops the bridge in one line', async () => {
    const result = await new Machine().run(['mcp', '--transport', transport, '--', 'no-such-program', 'x']);
    expect(result).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/^error: Command not found: "no-such-program".*$/),
    });
  });

  test('dropping and reconnecting at once works, even with a single place', async () => {
    const bridge = await startBridge({ transport, flags: ['--max-sessions', '1'] });
    for (let round = 0; round < 10; round++) {
      const peer = await bridge.dial();
      expect((await peer.call('echo', [round])).result).toEqual([round]);
      peer.drop();
    }
  });

  test('a client that leaves while the command is not reading is noticed', async () => {
    const bridge = await startBridge({ transport });
    const peer = await bridge.dial();
    const { pid } = (await peer.call('about')).result;
    await peer.call('deafen');
    for (let count = 0; count < 3; count++) await peer.send(request(count, 'echo', ['x'.repeat(400_000)]));
    peer.drop();
    await expect.poll(() => isRunning(pid), { timeout: 12_000 }).toBe(false);
  });

  test('a client past --max-sessions is told so, and starts nothing', async () => {
    const { env, started } = journalled();
    const bridge = await startBridge({ transport, env, flags: ['--max-sessions', '1'] });
    await (await bridge.dial()).call('echo');
    const late = await bridge.dial();
    await late.send(request(1, 'echo'));
    expect(await late.closed).toEqual({ code: codes.busy, reason: 'too many sessions' });
    expect(started()).toHaveLength(1);
  });

  test('the spare runs before the client comes, and the next only after the last has exited', async () => {
    const { env, entries, started } = journalled();
    const bridge = await startBridge({ transport, env });
    await expect.poll(started).toHaveLength(1);
    const peer = await bridge.dial();
    const { pid } = (await peer.call('about')).result;
    await peer.call('large', { size: 16, after: 300 });
    peer.drop();
    await expect.poll(entries).toEqual([`start ${pid}`, `exit ${pid}`, expect.stringMatching(/^start/)]);
    expect((await (await bridge.dial()).call('heard')).result).toEqual([]);
  });

  test('--warm 2 keeps two spares beside a session, and --warm 0 none', async () => {
    const [two, none] = [journalled(), journalled()];
    await startBridge({ transport, env: none.env, flags: ['--warm', '0'] });
    const bridge = await startBridge({ transport, env: two.env, flags: ['--warm', '2'] });
    await (await bridge.dial()).call('echo');
    await expect.poll(two.started).toHaveLength(3);
    expect(none.started()).toEqual([]);
  });

  test('secrets and message bodies stay out of the output', async () => {
    const command = [
      process.execPath,
      join(import.meta.dirname, '../fixtures/puppet.mjs'),
      '--api-key',
      'argument-secret',
    ];
    const bridge = await startBridge({ transport, command, env: { SERVICE_TOKEN: 'variable-secret' } });
    const peer = await bridge.dial();
    await peer.call('echo', ['private body']);
    await peer.send('{"private body');
    await peer.call('complain', { text: 'using argument-secret and variable-secret\n' });
    await bridge.process.logged(/using \*\*\* and \*\*\*/);
    const { stdout, stderr } = await bridge.process.stop();
    expect(stdout + stderr).not.toMatch(/-secret|private body/);
  });
});
