import { EndpointTicket } from '@number0/iroh';
import { describe, expect, test } from 'vitest';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { Machine } from '../support/machine.ts';
import { Device, IrohPeer, request } from '../support/peers.ts';

describe.each(TRANSPORTS)('connect over %s', (transport) => {
  const setUp = async () => {
    const bridge = await startBridge({ transport });
    return { bridge, laptop: await bridge.allowedMachine(), args: ['mcp', 'connect', bridge.address] };
  };

  test('waits at end of input for a late, large reply', async () => {
    const { laptop, args } = await setUp();
    const { code, stdout, stderr } = await laptop.run(args, {
      input: request(1, 'large', { size: 1 << 20, after: 300 }),
    });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout).result).toHaveLength(1 << 20);
  });

  test('delivers notifications that end of input follows at once', async () => {
    const { bridge, laptop, args } = await setUp();
    expect((await laptop.run(args, { input: `${request(undefined, 'complain', { text: 'arrived\n' })}\n` })).code).toBe(
      0,
    );
    await bridge.process.logged(/stderr: arrived/);
  });

  test("answers the server's questions once nobody else can", async () => {
    const { laptop, args } = await setUp();
    const calls = [request(1, 'large', { size: 16, after: 100 }), request(2, 'askAndWait')];
    const { stdout } = await laptop.run(args, { input: calls.join('\n') });
    expect(stdout).toMatch(/"result":.*the client has ended its input/);
  });

  test('fails an open call, and exits non-zero, when the bridge stops', async () => {
    const { bridge, laptop, args } = await setUp();
    const client = laptop.start(args);
    client.child.stdin.write(`${request(1, 'never')}\n${request(2, 'echo')}\n`);
    await client.stdout.next();
    await bridge.process.stop();
    const { code, stderr } = await client.exited;
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^error: .*the bridge is stopping.*$/) });
    expect(client.stdout.items.slice(1).map((line) => JSON.parse(line))).toMatchObject([{ id: 1, error: {} }]);
  });

  test('exits non-zero when the command dies', async () => {
    const { laptop, args } = await setUp();
    const { code, stdout } = await laptop.run(args, { input: request(1, 'exit', { code: 3 }) });
    expect([code, JSON.parse(stdout).error.message]).toEqual([1, expect.stringMatching('code 3')]);
  });

  test("runs a client on the bridge's messages, and takes its exit code", async () => {
    const { laptop, args } = await setUp();
    const script = `console.log('${request(1, 'echo', [7])}'); process.stdin.on('data', (line) => process.exit(JSON.parse(line).result[0]))`;
    expect((await laptop.run([...args, '--', process.execPath, '-e', script])).code).toBe(7);
  });

  test('lets a client go on working after the session', async () => {
    const { laptop, args } = await setUp();
    const script = `echo '${request(1, 'echo')}'; exec >&-; cat >/dev/null; sleep 2; echo finished >&2`;
    expect(await laptop.run([...args, '--', 'sh', '-c', script])).toMatchObject({ code: 0, stderr: 'finished' });
  });

  test('takes the address quoted, padded and wrapped', async () => {
    const { bridge, laptop } = await setUp();
    const address = transport === 'iroh' ? bridge.address.toUpperCase() : bridge.address;
    const pasted = ` “${address.slice(0, 40)}\r\n  ${address.slice(40)}” `;
    const { stdout } = await laptop.run(['mcp', 'connect', pasted], { input: request(1, 'echo', [1]) });
    expect(JSON.parse(stdout).result).toEqual([1]);
  });
});

test.each(['', request(1, 'echo')])('a refused machine learns what to run on the host (input %j)', async (input) => {
  const bridge = await startBridge();
  const laptop = new Machine();
  const { code, stderr } = await laptop.run(['mcp', 'connect', bridge.address], { input });
  expect(code).toBe(1);
  expect(stderr).toMatch(`thunderbolt iroh allow ${(await laptop.json('iroh', 'id')).nodeId}`);
});

test('a wrong token, a wrong protocol and a cut ticket are each named', async () => {
  const [socket, iroh, laptop] = [await startBridge({ transport: 'wss' }), await startBridge(), new Machine()];
  const errorOf = async (...args: string[]) => (await laptop.run(args)).stderr;
  expect(await errorOf('mcp', 'connect', `${socket.address}0`)).toMatch(
    /^error: .* refused the token \(HTTP 401\)[^=]*$/,
  );
  expect(await errorOf('acp', 'connect', iroh.address)).toMatch('Use `thunderbolt mcp connect`');
  expect(await errorOf('mcp', 'connect', iroh.address.slice(0, -9))).toMatch('cut short');
  expect(await errorOf('mcp', 'connect', iroh.ready.nodeId)).toMatch('With the relay off');
});

test("a bridge without delegation is dialed with the machine's own key", async () => {
  const laptop = new Machine();
  const endpoint = await new Device().endpoint(['thunderbolt/mcp/0']);
  const ticket = EndpointTicket.fromAddr(endpoint.addr()).toString();
  const result = laptop.run(['mcp', 'connect', ticket], { input: request(1, 'who') });
  let connection = null;
  while (!connection) {
    const accepting = (await endpoint.acceptNext()).accept();
    connection = await accepting.then((each) => each.connect()).catch(() => null);
  }
  const peer = new IrohPeer(connection, await connection.acceptBi());
  await peer.send(
    JSON.stringify({ jsonrpc: '2.0', id: (await peer.next()).id, result: connection.remoteId().toString() }),
  );
  await peer.finished;
  await peer.stream.send.finish();
  expect(JSON.parse((await result).stdout).result).toBe((await laptop.json('iroh', 'id')).nodeId);
});
