import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { fixture, scratchFolder } from '../support/machine.ts';
import { request } from '../support/peers.ts';

const MiB = 1024 * 1024;

describe.each(TRANSPORTS)('messages over %s', (transport) => {
  const connected = async (setup = {}) => {
    const bridge = await startBridge({ transport, ...setup });
    return { bridge, peer: await bridge.dial() };
  };

  test('pass byte for byte both ways, without an initialize', async () => {
    const { peer } = await connected();
    const odd = [
      ' { "method" : "x/unknown", "jsonrpc":"2.0", "extra": [1.0, 1e400, "\\u00e9\\/"], "params": {"cwd": "."} }\t',
      '{"jsonrpc":"2.0","id":0,"method":"roots/list"}',
      '{"jsonrpc":"2.0","id":"a:1","method":"sampling/createMessage"}',
      '{"id":12345678901234567890123,"result":{},"jsonrpc":"2.0"}',
      '[{"jsonrpc":"2.0","method":"a"},{"jsonrpc":"2.0","method":"b"}]',
    ];
    for (const message of odd) await peer.send(message);
    expect((await peer.call('heard')).result).toEqual(odd);
    await peer.call('print', { text: `${odd.join('\n')}\n` });
    expect(peer.lines.items.slice(-odd.length - 1, -1)).toEqual(odd);
  });

  test('text survives being written one byte at a time', async () => {
    const { peer } = await connected();
    await peer.trickle(request(1, 'echo', ['żółw 東京 🐢']));
    expect((await peer.next()).result).toEqual(['żółw 東京 🐢']);
    await peer.call('print', { text: `${request(undefined, 'żółw 東京 🐢')}\n`, bytewise: true });
    expect((await peer.next()).method).toBe('żółw 東京 🐢');
  });

  test('two clients that use the same id get their own replies from their own processes', async () => {
    const { bridge, peer } = await connected();
    const other = await bridge.dial();
    await Promise.all([peer.send(request(1, 'echo', ['a'])), other.send(request(1, 'echo', ['b']))]);
    expect([(await peer.next()).result, (await other.next()).result]).toEqual([['a'], ['b']]);
    expect((await peer.call('about')).result.pid).not.toBe((await other.call('about')).result.pid);
    expect([peer.lines.items.length, other.lines.items.length]).toEqual([2, 2]);
  });

  test('stray output is logged, not sent', async () => {
    const { bridge, peer } = await connected();
    const strays = ['warming up', '[INFO] ready', '{"level":30}', '[1,2]', '{"id":1000,"method":"GET"}', '\x1b[2Jwipe'];
    await peer.call('print', { text: `${strays.join('\n')}\n\n` });
    expect(peer.lines.items).toHaveLength(1);
    await bridge.process.logged(/wipe/);
    const logged = bridge.process.stderr.items
      .map((line) => JSON.parse(line))
      .filter(({ event }) => event === 'stdout');
    expect(logged.map(({ msg }) => msg)).toEqual(strays.map((stray) => `stdout: ${stray}`));
  });

  test('a byte order mark and CRLF from the command are not part of the message', async () => {
    const { peer } = await connected();
    await peer.call('print', { text: `\ufeff${request(undefined, 'hello')}\r\n` });
    expect(peer.lines.items[0]).toBe(request(undefined, 'hello'));
  });

  test.each([
    ['NaN', '{"jsonrpc":"2.0","id":7,"result":{"private":NaN}}\n', /not valid JSON/],
    ['NaN before its id', '{"result":{"private":NaN},"jsonrpc":"2.0","id":7}\n', /not valid JSON/],
    ['Latin-1', '{"jsonrpc":"2.0","id":7,"result":"private é"}\n', /not valid UTF-8/],
  ])('a reply with %s fails its call, and stays out of the log', async (_, text, reason) => {
    const { bridge, peer } = await connected();
    await peer.send(request(7, 'never'));
    await peer.call('print', { text, encoding: 'latin1' });
    expect(await peer.next()).toMatchObject({ id: 7, error: { message: expect.stringMatching(reason) } });
    expect((await bridge.process.stop()).stderr).not.toContain('private');
  });

  test('malformed input gets an error and never reaches the command', async () => {
    const { peer } = await connected();
    const cases = [
      ['{oops', null, -32700],
      ['{"jsonrpc":"2.0","id":4,"method":"echo",', 4, -32700],
      ['42', null, -32600],
      ['[]', null, -32600],
      ['{"jsonrpc":"2.0","id":3,"method":"echo","params":5}', 3, -32600],
      ['{"id":5,"method":"echo"}', 5, -32600],
      ['{"jsonrpc":"2.0","id":6}', 6, -32600],
      [`{"jsonrpc":"2.0","id":8,"method":"echo","params":${'['.repeat(5000)}${']'.repeat(5000)}}`, 8, -32600],
    ] as const;
    for (const [input, id, code] of cases) {
      await peer.send(input);
      expect(await peer.next()).toMatchObject({ jsonrpc: '2.0', id, error: { code } });
    }
    expect((await peer.call('heard')).result).toEqual([]);
  });

  test('a line break inside a message cannot smuggle in a second one', async () => {
    const { peer } = await connected();
    const gap = transport === 'wss' ? '\n' : '\r';
    await peer.send(`{"jsonrpc":"2.0","method":"outer","params":${gap}${request(1, 'about')}${gap}}`);
    expect((await peer.call('heard')).result).toEqual([
      `{"jsonrpc":"2.0","method":"outer","params": ${request(1, 'about')} }`,
    ]);
  });

  test('an oversized reply whose id comes last fails that call alone', async () => {
    const { peer } = await connected();
    const size = transport === 'iroh' ? 16 * MiB : 64 * MiB;
    expect((await peer.call('large', { size })).error.message).toMatch(`over the limit of ${size / MiB} MiB`);
    expect((await peer.call('echo', [1])).result).toEqual([1]);
  });

  test('--max-message holds for requests either way, and for answers to the command', async () => {
    const { peer } = await connected({ flags: ['--max-message', '2k'] });
    expect((await peer.call('echo', ['x'.repeat(3000)])).error.code).toBe(-32600);
    await peer.call('print', { text: `${request('small', 'ask')}\n` });
    await peer.send(JSON.stringify({ jsonrpc: '2.0', result: 'x'.repeat(3000), id: 'small' }));
    await peer.call('ask', { id: 'big', size: 3000 });
    const errors = (await peer.call('heard')).result.map(JSON.parse).filter(({ error }) => error);
    expect(errors.map(({ id }) => id)).toEqual(['small', 'big']);
  });

  test('8 MiB reach a slow reader intact, while the command is held back', async () => {
    const journal = join(scratchFolder(), 'journal');
    const { bridge, peer } = await connected({ env: { PUPPET_JOURNAL: journal } });
    const ticks = () => readFileSync(journal, 'utf8').match(/tick/g)?.length ?? 0;
    await peer.call('echo');
    peer.pause();
    await peer.send(request(1, 'large', { size: 8 * MiB }));
    await peer.send(request(2, 'flood', { count: 100_000, size: 64 * 1024 }));
    // Another session's whole transfer gives the flood ample time to run ahead, if it could.
    const other = await bridge.dial();
    expect((await other.call('large', { size: 8 * MiB })).result).toHaveLength(8 * MiB);
    expect(ticks()).toBeLessThan(150);
    peer.resume();
    const reply = JSON.parse(await peer.lines.find((line) => line.length > MiB));
    expect(reply.result === '0123456789abcdef'.repeat(MiB / 2)).toBe(true);
    await peer.lines.find((line) => line.includes('"index":160,'));
  });

  test('a command that stops reading holds the client back, and loses nothing', async () => {
    const { bridge, peer } = await connected();
    const { pid } = (await peer.call('about')).result;
    await peer.call('deafen');
    let sent = 0;
    const sending = (async () => {
      for (; sent < 24; sent++) await peer.send(request(undefined, 'bulk', ['x'.repeat(MiB)]));
    })();
    await (await bridge.dial()).call('large', { size: 8 * MiB });
    expect(sent).toBeLessThan(24);
    process.kill(pid, 'SIGUSR2');
    await sending;
    expect((await peer.call('heard')).result).toHaveLength(2 + 24);
  });

  test('for ACP a relative cwd becomes absolute, and nothing else changes', async () => {
    const { bridge, peer } = await connected({ protocol: 'acp' });
    const message = (method: string, cwd: string) =>
      `{"jsonrpc":"2.0","params":{"é":{"cwd":"."},"n":9007199254740993, "cwd" : ${JSON.stringify(cwd)} },"method":"${method}","id":1}`;
    const { folder } = bridge.machine;
    const cases = [
      ['session/new', '.', folder],
      ['session/load', 'żółw/..//sub', join(folder, 'sub')],
      ['session/resume', '/elsewhere/../x', '/elsewhere/../x'],
      ['other/method', '.', '.'],
    ];
    for (const [method, cwd] of cases) await peer.send(message(method, cwd));
    expect((await peer.call('heard')).result).toEqual(cases.map(([method, , cwd]) => message(method, cwd)));
  });

  test("the command gets its arguments exactly, and the environment without Thunderbolt's secrets", async () => {
    const args = ['--', '--help', '', 'a b', '$HOME', '*', '"; echo', 'connect', '--json'];
    const env = {
      THUNDERBOLT_TOKEN: 'own-secret',
      THUNDERBOLT_SECRET_KEY: 'own-secret-key',
      THUNDERBOLT_CLOUD_URL: 'http://127.0.0.1:1',
      KEPT: 'yes',
    };
    const { peer } = await connected({ command: fixture('puppet.mjs', ...args), env });
    const { result } = await peer.call('about');
    expect(result.argv).toEqual(args);
    expect(result.env.KEPT).toBe('yes');
    expect(JSON.stringify(result.env)).not.toContain('own-secret');
  });
});
