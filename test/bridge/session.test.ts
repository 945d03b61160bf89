import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Session } from '../../src/bridge/session.ts';
import { MemoryChannel } from '../support/memory-channel.ts';

const LOST = { kind: 'lost', reason: 'lost' } as const;
const CRASHED = { kind: 'failed', reason: 'crashed' } as const;
const REVOKED = { kind: 'refused', reason: 'revoked' } as const;
const SHUTDOWN = { kind: 'shutdown', reason: 'stopping' } as const;

const after = (milliseconds = 0) => vi.advanceTimersByTimeAsync(milliseconds);
const noReply = (id, why) => ({ jsonrpc: '2.0', id, error: { code: -32603, message: `No reply: ${why}.` } });

async function withOpenRequest() {
  const [client, server] = [new MemoryChannel(), new MemoryChannel()];
  const session = new Session(client, server, { onFault() {} });
  client.say({ id: 1, method: 'work' });
  await after();
  return { client, server, session };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('open: messages pass both ways, for as long as it takes', async () => {
  const { client, server, session } = await withOpenRequest();
  await after(24 * 3600_000);
  server.say({ id: 1, result: 'done' });
  await after();
  expect([session.state, server.received, client.received]).toMatchObject(['open', [{ id: 1 }], [{ result: 'done' }]]);
});

test("answering: the server's questions fail, and its input stays open until its last reply", async () => {
  const { client, server, session } = await withOpenRequest();
  client.endOutput();
  server.say({ id: 'q', method: 'question' });
  await after(599_000);
  expect([session.state, server.closedWith]).toEqual(['answering', undefined]);
  expect(server.received.at(-1)).toEqual(noReply('q', 'the client has ended its input'));
  server.say({ id: 1, result: 'done' });
  await after();
  expect([session.state, server.closedWith.kind, client.closedWith]).toEqual(['flushing', 'done', undefined]);
  server.endOutput();
  await after();
  expect([session.state, session.failedRequests, client.closedWith.kind]).toEqual(['closed', 0, 'done']);
});

test('answering: ends after ten minutes', async () => {
  const { client, session } = await withOpenRequest();
  client.endOutput();
  await after(600_000);
  expect([session.state, (await session.ending).kind]).toEqual(['flushing', 'failed']);
});

test("flushing: the server's last output arrives before the errors, and the client is not heard", async () => {
  const { client, server, session } = await withOpenRequest();
  session.close(CRASHED);
  client.say({ id: 2, method: 'late' });
  server.say({ method: 'farewell' });
  server.endOutput();
  await session.closed;
  expect(client.received).toMatchObject([{ method: 'farewell' }, noReply(1, 'crashed')]);
  expect([server.received.length, session.failedRequests]).toEqual([1, 1]);
});

test('closing: a client that reads is waited for, and one that stalls for a minute is not', async () => {
  const { client, server, session } = await withOpenRequest();
  client.backlog = new Promise(() => {});
  server.leave(CRASHED);
  for (let minute = 0; minute < 5; minute++) {
    await after(1000);
    client.taken++;
    await after(59_000);
  }
  expect(session.state).toBe('closing');
  await after(61_000);
  expect([session.state, client.closedWith]).toEqual(['closed', CRASHED]);
});

test('a revoked client gets nothing more, and is closed at once', async () => {
  const { client, server, session } = await withOpenRequest();
  client.backlog = new Promise(() => {});
  session.close(REVOKED);
  server.say({ id: 1, result: 'secret' });
  await after();
  expect([session.state, client.received, client.closedWith]).toEqual(['closed', [], REVOKED]);
});

test('the first ending counts, and a later one hurries it', async () => {
  const { client, server, session } = await withOpenRequest();
  client.backlog = new Promise(() => {});
  server.leave(CRASHED);
  await after();
  session.close(SHUTDOWN);
  await after(1000);
  expect([session.state, await session.closed]).toEqual(['closed', CRASHED]);
});

test('in any order of events the states go one way, no request gets two replies, and no timer is left', async () => {
  const order = ['open', 'answering', 'flushing', 'closing', 'closed'];
  const events = {
    ask: ({ client }, index) => client.say({ id: index + 2, method: 'work' }),
    answer: ({ server, answered }) => {
      const open = server.received.find(({ id, method }) => method && !answered.has(id));
      if (open) server.say({ id: open.id, result: answered.add(open.id).size });
    },
    finish: ({ client }) => client.endOutput(),
    drop: ({ client }) => client.leave(LOST),
    crash: ({ server }) => server.leave(CRASHED),
    stop: ({ session }) => session.close(SHUTDOWN),
    wait: () => after(1500),
  };
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...Object.keys(events))), async (names) => {
    const parts = { ...(await withOpenRequest()), answered: new Set() };
    const { client, server, session } = parts;
    const seen = [];
    for (const [index, name] of [...names, 'crash'].entries()) {
      await events[name](parts, index);
      await after();
      seen.push(order.indexOf(session.state));
    }
    await after(2000);
    expect([session.state, seen, vi.getTimerCount()]).toEqual(['closed', seen.toSorted(), 0]);
    const replied = client.received.map(({ id }) => id).sort();
    const asked = server.received.map(({ id }) => id).sort();
    expect(replied).toEqual(names.includes('drop') ? [...new Set(replied)] : asked);
  });
  await fc.assert(property);
});
