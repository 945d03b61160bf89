import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KiB, MINUTE, MiB, SECOND } from '../../src/base/units.ts';
import { messageOf } from '../../src/messages/compose.ts';
import type { Channel, Ending } from '../../src/transports/channel.ts';
import { MessageBudget } from '../../src/transports/message-budget.ts';
import { ResumableChannel } from '../../src/transports/resumable/channel.ts';
import { GONE } from '../../src/transports/resumable/hello.ts';
import { Outbox } from '../../src/transports/resumable/outbox.ts';
import { ResumableSessions } from '../../src/transports/resumable/sessions.ts';
import { memoryWire, type WireOptions } from '../support/memory-link.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] }));
afterEach(() => void vi.useRealTimers());

const NEVER = new AbortController().signal;
const DONE: Ending = { kind: 'done', reason: 'finished' };
const CRASH: Ending = { kind: 'failed', reason: 'the command exited with code 3' };

const line = (index: number, size = 0) => `{"jsonrpc":"2.0","method":"m${index}","params":["é${'x'.repeat(size)}"]}`;
const note = (index: number, size = 0) => [messageOf(line(index, size))];

async function settle(turns = 8) {
  for (let turn = 0; turn < turns; turn++) await nextTurn();
}

async function pass(milliseconds: number) {
  for (let passed = 0; passed < milliseconds; passed += SECOND) {
    await settle(3);
    vi.advanceTimersByTime(SECOND);
  }
  await settle();
}

async function linesOf(channel: Channel) {
  const lines: string[] = [];
  for await (const batch of channel.messages) lines.push(...batch.map(({ bytes }) => `${bytes}`));
  return lines;
}

function begin(options?: WireOptions, sessions = new ResumableSessions(new MessageBudget(64 * MiB), () => {})) {
  const sessionId = `${Math.random()}`;
  const wire = memoryWire(options);
  const pauses: boolean[] = [];
  const onPause = (isPaused: boolean) => pauses.push(isPaused);
  const dialer = new ResumableChannel(wire.dialer, { side: 'dialer', budget: new MessageBudget(64 * MiB), onPause });
  const bridge = sessions.accept('laptop', { sessionId, linkNumber: 0 }, wire.bridge);
  let linkNumber = 0;
  function resume(next = memoryWire(), device = 'laptop') {
    dialer.attach(next.dialer);
    expect(sessions.accept(device, { sessionId, linkNumber: ++linkNumber }, next.bridge)).toBeUndefined();
    return next;
  }
  return { wire, dialer, bridge, pauses, resume, sessions, sessionId };
}

const sizes = fc.array(
  fc.oneof({ arbitrary: fc.nat(100), weight: 8 }, fc.nat(70 * KiB), fc.integer({ min: 250 * KiB, max: 600 * KiB })),
  { maxLength: 12 },
);
const dataCut = fc.oneof(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 700 * KiB }));
const controlCut = fc.integer({ min: 1, max: 250 });
const faultyWire = fc.record({
  cutAt: fc.tuple(dataCut, dataCut, controlCut, controlCut),
  piece: fc.constantFrom(9000, 50_000),
  /** Which ends learn of the cut before the next link comes. */
  noticedBy: fc.subarray(['dialer', 'bridge']),
  wait: fc.nat(4),
  /** Whether what was under way still arrives, after the next link has come. */
  isLate: fc.boolean(),
});

test('whatever byte the links are cut at, each message arrives once and in order, and then the ending', async () => {
  let resumptions = 0;
  const property = fc.asyncProperty(sizes, sizes, fc.array(faultyWire, { maxLength: 8 }), async (up, down, plan) => {
    const { dialer, bridge, wire: first, resume } = begin(plan[0]);
    async function sendAll(channel: ResumableChannel, all: number[]) {
      let sent = 0;
      for (const [index, size] of all.entries()) {
        await channel.send(note(index, size));
        sent += Buffer.byteLength(line(index, size)) + 1;
        expect(sent - channel.outbox.acknowledged).toBeLessThanOrEqual(256 * KiB);
      }
    }
    async function keepResuming() {
      let wire = first;
      for (const [index, { noticedBy, wait, isLate }] of plan.entries()) {
        await wire.wasCut;
        for (const end of noticedBy) wire[end].close();
        await settle(wait);
        if (dialer.state === 'ended') return;
        resumptions++;
        const next = resume(memoryWire(plan[index + 1]));
        if (isLate) wire.mend();
        wire = next;
      }
    }
    void keepResuming();
    const [atBridge, atDialer] = [linesOf(bridge), linesOf(dialer)];
    void Promise.all([atBridge, sendAll(bridge, down)]).then(() => bridge.close(CRASH, NEVER));
    await sendAll(dialer, up).then(() => dialer.close(DONE, NEVER));

    const isSame = (lines: string[], all: number[]) => `${lines}` === `${all.map((size, index) => line(index, size))}`;
    expect([isSame(await atBridge, up), isSame(await atDialer, down), await dialer.ended]).toEqual([true, true, CRASH]);
    bridge.abort(DONE);
  });
  await fc.assert(property);
  expect(resumptions).toBeGreaterThan(100);
});

test('a side that reads nothing holds the sender back, and can still send', async () => {
  const { dialer, bridge } = begin();
  let sent = 0;
  void (async () => {
    for (; sent < 100; sent++) await dialer.send(note(sent, 100 * KiB));
  })();
  const atDialer = linesOf(dialer);
  await bridge.send(note(0, 2 * MiB));
  await pass(20 * SECOND);
  expect([sent, dialer.state, bridge.state]).toEqual([
    expect.toSatisfy((count) => count < 7),
    'connected',
    'connected',
  ]);
  await bridge.close(DONE, NEVER);
  expect(await atDialer).toHaveLength(1);
});

test('half a message of a suspended session counts against the budget until the session ends', async () => {
  const sessions = new ResumableSessions(new MessageBudget(4 * MiB, MiB / 2), () => {});
  const suspended = begin({ cutAt: [2 * MiB] }, sessions);
  void suspended.dialer.send(note(0, 3 * MiB));
  await suspended.wire.wasCut;
  const other = begin({}, sessions);
  void other.dialer.send(note(0, 3 * MiB)).then(() => other.dialer.close(DONE, NEVER));
  const arrived = linesOf(other.bridge);
  await settle(500);
  expect(other.dialer.progress()).toBeLessThan(MiB);
  suspended.bridge.abort(DONE);
  expect(await arrived).toHaveLength(1);
});

test('once its sender may go on, a large message is no longer held', async () => {
  const [outbox, large] = [new Outbox(), Buffer.alloc(MiB)];
  const room = outbox.add([large]);
  outbox.take(MiB - 10);
  outbox.acknowledge(MiB - 100);
  await room;
  outbox.rewind();
  const rest = [outbox.take(MiB), outbox.take(MiB)];
  expect(rest.map((bytes) => [bytes.length, bytes.buffer === large.buffer])).toEqual([
    [90, false],
    [10, false],
  ]);
});

test('an idle session stays connected, silence pauses it, and the same link can come back', async () => {
  const { wire, dialer, bridge, pauses } = begin();
  await pass(MINUTE);
  wire.cut();
  await pass(4 * SECOND);
  expect(pauses).toEqual([]);
  await pass(2 * SECOND);
  expect([pauses, bridge.networkPath().path]).toEqual([[true], 'suspended']);
  wire.mend();
  await settle();
  expect([pauses, dialer.state, bridge.networkPath().path]).toEqual([[true, false], 'connected', 'direct']);
});

test('a session waits out ten minutes and a slow return, but not twelve', async () => {
  const { wire, dialer, bridge, resume } = begin();
  await settle();
  wire.cut();
  await pass(10 * MINUTE + 45 * SECOND);
  const second = resume();
  await settle();
  expect([dialer.state, bridge.state]).toEqual(['connected', 'connected']);
  second.cut();
  await pass(12 * MINUTE);
  expect(await Promise.all([dialer.ended, bridge.ended])).toMatchObject([{ kind: 'lost' }, { kind: 'lost' }]);
});

test('a sleep, which only the wall clock shows, is noticed at once and leaves time for the network', async () => {
  const { wire, dialer } = begin();
  await settle();
  wire.cut();
  vi.setSystemTime(Date.now() + 120 * MINUTE);
  await pass(2 * SECOND);
  expect(dialer.state).toBe('suspended');
  await pass(25 * SECOND);
  expect(dialer.state).toBe('suspended');
  await pass(5 * SECOND);
  expect(dialer.state).toBe('ended');
});

test('a clock that is set changes nothing for a session that is connected', async () => {
  const { pauses, dialer } = begin();
  for (const leap of [120 * MINUTE, -240 * MINUTE]) {
    vi.setSystemTime(Date.now() + leap);
    await pass(10 * SECOND);
  }
  expect([pauses, dialer.state]).toEqual([[], 'connected']);
});

test('a pause does not look like a stalled reader, so the last output of a command is kept', async () => {
  const { wire, dialer, bridge, resume } = begin();
  await settle();
  wire.cut();
  void bridge.send(note(0));
  void bridge.close(CRASH, NEVER);
  await pass(10 * SECOND);
  const progress = bridge.progress();
  await pass(10 * SECOND);
  expect(bridge.progress()).toBeGreaterThan(progress);
  resume();
  expect([await linesOf(dialer), await dialer.ended]).toEqual([[line(0)], CRASH]);
});

test('giving up during a pause, with messages unacknowledged, is a failure', async () => {
  const { wire, dialer } = begin();
  await settle();
  wire.cut();
  void dialer.send(note(0));
  await pass(10 * SECOND);
  await dialer.close(DONE, AbortSignal.abort());
  expect((await dialer.ended).kind).toBe('failed');
});

test('what arrived before the other side hung up is still delivered', async () => {
  const { dialer, bridge } = begin();
  void bridge.send(note(0));
  bridge.abort(CRASH);
  await dialer.ended;
  await dialer.close(CRASH, NEVER);
  expect(await linesOf(dialer)).toEqual([line(0)]);
});

test('a late link does not displace its successor, and another device finds nothing', async () => {
  const { dialer, bridge, resume, sessions, sessionId } = begin();
  resume();
  resume();
  for (const [device, linkNumber, ending] of [
    ['laptop', 0, undefined],
    ['laptop', 1, undefined],
    ['phone', 3, GONE],
  ] as const) {
    const late = memoryWire();
    expect(sessions.accept(device, { sessionId, linkNumber }, late.bridge)).toBeUndefined();
    expect(await late.dialer.closed).toBe(ending);
  }
  await settle();
  expect([dialer.state, bridge.state]).toEqual(['connected', 'connected']);
});

test.each([
  '{"received":1}\n',
  '{"received":-1}\n',
  '{"received":"0"}\n',
  'null\n',
  '{"received":0,"end":{"sent":0,"kind":"other","reason":""}}\n',
  '{"received":0,"end":{"sent":-1,"kind":"done","reason":""}}\n',
  ' '.repeat(5000),
])('a status that cannot be right ends the session (%#)', async (status) => {
  const wire = memoryWire();
  const sessions = new ResumableSessions(new MessageBudget(MiB), () => {});
  sessions.accept('laptop', { sessionId: '', linkNumber: 0 }, wire.bridge);
  void wire.dialer.control.write(Buffer.from(status));
  expect([(await wire.dialer.closed).kind, sessions.size]).toEqual(['failed', 0]);
});
