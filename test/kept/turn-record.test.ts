import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { sessionUpdate } from '../../src/kept/acp.ts';
import { limits } from '../../src/kept/limits.ts';
import { TurnRecord } from '../../src/kept/turn-record.ts';
import { readUpdate } from '../../src/kept/update.ts';

// The real bounds are too large to cross thousands of times.
vi.mock('../../src/kept/limits.ts', async (importOriginal) => {
  const { limits } = await importOriginal<typeof import('../../src/kept/limits.ts')>();
  const record = { ...limits.record, turn: 4000, allTurns: 6000, turnWhenFull: 1000, overhead: 20 };
  return { limits: { ...limits, record } };
});

const anyText = fc
  .tuple(fc.string({ unit: fc.constantFrom('a', 'b', '\n', '😀'), maxLength: 5 }), fc.constantFrom(1, 1, 1, 50, 1000))
  .map(([text, times]) => text.repeat(times));
const chunk = (sessionUpdate: string) =>
  fc
    .tuple(anyText, fc.constantFrom({}, {}, { messageId: 'm' }, { _meta: { n: 1 } }))
    .map(([text, more]) => ({ sessionUpdate, content: { type: 'text', text }, ...more }));
const anyUpdate = fc
  .oneof(
    chunk('agent_message_chunk'),
    chunk('agent_message_chunk'),
    chunk('agent_thought_chunk'),
    fc.constant({ sessionUpdate: 'agent_message_chunk', content: { type: 'image', data: 'x'.repeat(2000) } }),
    anyText.map((title) => ({ sessionUpdate: 'tool_call', toolCallId: 't', title })),
  )
  .map((update) => JSON.stringify(update));
const anyTurn = fc.array(anyUpdate, { maxLength: 30, size: 'max' });

const read = (json: string) => readUpdate(sessionUpdate('s', JSON.parse(json)));
const textOf = (entry) => (entry.kind === 'message' ? entry.text : entry.isText ? entry.content : '');
const replayed = (record, offset) => record.entriesFrom(offset).map(textOf).join('');
const held = (record) =>
  record.entriesFrom(0).reduce((sum, { content, message }) => sum + (content ?? message.bytes).length, 0);

function play(turn: string[]) {
  const record = new TurnRecord({ size: 0 });
  const updates = turn.map(read);
  for (const update of updates) record.add(update);
  return { record, text: updates.map(({ text }) => text).join('') };
}

test('the end of the text survives, whatever comes after it, and the gap is counted', () => {
  fc.assert(
    fc.property(anyTurn, (turn) => {
      const { record, text } = play(turn);
      const kept = replayed(record, 0);
      expect(kept).toBe(text.slice(record.dropped.characters));
      expect(kept).not.toMatch(/^[\udc00-\udfff]/);
      expect(kept.length).toBeGreaterThanOrEqual(Math.min(text.length, 20));
    }),
  );
});

test('a replay from any offset is the tail of the text', () => {
  fc.assert(
    fc.property(anyTurn, fc.nat(), (turn, anyOffset) => {
      const { record, text } = play(turn);
      const offset = anyOffset % (text.length + 1);
      const [first] = record.entriesFrom(offset).filter(textOf);
      // A message with more than text in it is repeated whole.
      const start = first?.kind === 'message' ? first.textOffset : Math.max(offset, record.dropped.characters);
      expect(start).toBeLessThanOrEqual(Math.max(offset, record.dropped.characters));
      expect(replayed(record, offset)).toBe(text.slice(start));
    }),
  );
});

test('each turn stays within its bound, a smaller one when all together are full, and the total returns to 0', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(3), anyUpdate), { maxLength: 60, size: 'max' }), (steps) => {
      const total = { size: 0 };
      const records = Array.from({ length: 4 }, () => new TurnRecord(total));
      for (const [index, json] of steps) {
        const wasFull = total.size > limits.record.allTurns;
        records[index].add(read(json));
        expect(held(records[index])).toBeLessThanOrEqual(wasFull ? limits.record.turnWhenFull : limits.record.turn);
        expect(total.size).toBeGreaterThanOrEqual(records.reduce((sum, record) => sum + held(record), 0));
      }
      for (const record of records) record.clear();
      expect([total.size, records.flatMap((record) => record.entriesFrom(0))]).toEqual([0, []]);
    }),
  );
});

test.each([
  ['an image follows it', {}, [{ type: 'image', data: 'x'.repeat(1000) }]],
  ['a last word follows it', { messageId: 'm' }, [{ type: 'text', text: '.'.repeat(1000) }]],
  ['its chunk has more than text', { _meta: { padding: 'x'.repeat(1000) } }, []],
])('a long final answer survives when %s', (_, more, after) => {
  const answer = { content: { type: 'text', text: `${'a'.repeat(3500)}The answer` }, ...more };
  const chunks = [answer, ...after.map((content) => ({ content }))];
  const { record } = play(chunks.map((each) => JSON.stringify({ sessionUpdate: 'agent_message_chunk', ...each })));
  expect(replayed(record, 0)).toMatch(/a{1000}The answer/);
});

test('an update larger than all turns together costs no text', () => {
  const say = (sessionUpdate: string, text: string) =>
    JSON.stringify({ sessionUpdate, content: { type: 'text', text } });
  const { record, text } = play([
    say('agent_message_chunk', 'a'.repeat(2000)),
    say('agent_thought_chunk', 'b'.repeat(7000)),
  ]);
  expect(replayed(record, 0)).toBe(text);
});
