import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MessageReader } from '../../src/messages/reader.ts';

const cuts = fc.array(fc.nat(), { maxLength: 30 });
const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'grapheme', minLength: 200, maxLength: 300 }));
const id = fc.oneof(fc.integer(), fc.string({ unit: 'binary' }));
const message = fc.oneof(
  fc.record({
    params: fc.array(fc.jsonValue(), { maxLength: 2 }),
    jsonrpc: fc.constant('2.0'),
    method: fc.string(),
    note: text,
    id,
  }),
  fc.record({ jsonrpc: fc.constant('2.0'), result: fc.record({ id, text, value: fc.jsonValue() }), id }),
);

function read(bytes: Buffer, at: number[] = [], maxSize = 1 << 20) {
  const reader = new MessageReader(maxSize);
  const edges = [0, ...at.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  const messages = edges.slice(1).flatMap((end, index) => reader.lines(Buffer.from(bytes.subarray(edges[index], end))));
  return [...messages, reader.endLine()].filter(Boolean);
}

function isJson(bytes: Buffer) {
  try {
    JSON.parse(bytes.toString());
    return true;
  } catch {
    return false;
  }
}

test('any chunking gives the same lines, ids and methods', () => {
  fc.assert(
    fc.property(fc.array(message), fc.constantFrom('\n', '\r\n', '\n\n'), cuts, (messages, ending, at) => {
      const lines = messages.map((each) => JSON.stringify(each));
      const found = read(Buffer.from(lines.join(ending)), at);
      expect(found.map(({ bytes, fault, envelopes: [{ id, method }] }) => [`${bytes}`, fault, id, method])).toEqual(
        messages.map((each, index) => [lines[index], undefined, JSON.stringify(each.id), each.method]),
      );
    }),
  );
});

test('an oversized line keeps its id but not its bytes, and the next line is whole', () => {
  fc.assert(
    fc.property(message, cuts, (large, at) => {
      const line = JSON.stringify({ padding: '"id":1,'.repeat(2000), ...large });
      const [first, second] = read(Buffer.from(`${line}\n{"jsonrpc":"2.0","method":"next"}\n`), at, 4096);
      expect([first.fault.kind, first.envelopes[0].id]).toEqual(['past-limit', JSON.stringify(large.id)]);
      expect(first.bytes.length).toBeLessThanOrEqual(4096);
      expect(second).toMatchObject({ fault: undefined, envelopes: [{ method: 'next' }] });
    }),
  );
});

test('agrees with JSON.parse on any run of JSON fragments', () => {
  const fragment = fc.constantFrom(
    ...'{ } [ ] : , " "a" "a": \\ \\u 00e9 0 1 - + . e E true tru null false x \t \x01'.split(' '),
    ' ',
  );
  fc.assert(
    fc.property(fc.array(fragment, { maxLength: 7 }), cuts, (fragments, at) => {
      const bytes = Buffer.from(`{"jsonrpc":"2.0","method":"m","extra":${fragments.join('')}}`);
      expect(read(bytes, at)[0].fault === undefined).toBe(isJson(bytes));
    }),
    { numRuns: 20_000 },
  );
});

test('agrees with JSON.parse on damaged messages, and recovers for the next', () => {
  const damage = fc.tuple(
    fc.nat(),
    fc.integer({ min: 0, max: 127 }).filter((byte) => byte !== 10),
  );
  fc.assert(
    fc.property(message, fc.array(damage, { maxLength: 2 }), cuts, (original, damages, at) => {
      const bytes = Buffer.from(JSON.stringify(original).replace(/[^ -~]/g, '?'));
      for (const [place, byte] of damages) bytes[place % bytes.length] = byte;
      const [first, second] = read(Buffer.concat([bytes, Buffer.from('\n{"jsonrpc":"2.0","id":1,"result":1}')]), at);
      expect(first.fault?.kind !== 'not-json').toBe(isJson(bytes));
      expect(second).toMatchObject({ fault: undefined, envelopes: [{ kind: 'response', id: '1' }] });
    }),
    { numRuns: 3000 },
  );
});

test('a quote, backslash or control byte is found at any place in a long string', () => {
  for (const special of ['"', '\\x', '\x1f', '\0']) {
    for (let place = 600; place < 608; place++) {
      const line = `{"jsonrpc":"2.0","method":"m","params":"${'é'.repeat(place / 2)}${'a'.repeat(place % 4)}${special}abcdefgh"}`;
      expect(read(Buffer.from(line))[0].fault?.kind).toBe('not-json');
    }
  }
});

test('keys are read as the other side reads them', () => {
  const [{ envelopes }] = read(
    Buffer.from('{"jsonrpc":"2.0","id":1,"\\u0069d":2,"method":"a","m\\u0065thod":"\\u0062"}'),
  );
  expect(envelopes).toMatchObject([{ kind: 'request', id: '2', method: 'b' }]);
});

test.each([
  ['batch', `[${'{"jsonrpc":"2.0","method":"m"},'.repeat(1000)}{}]`, 'past-limit'],
  ['nesting', '['.repeat(1001), 'past-limit'],
  ['id', `{"jsonrpc":"2.0","method":"m","id":"${'x'.repeat(1024)}"}`, 'not-json-rpc'],
])('a message past the %s limit is refused', (_, line, kind) => {
  expect(read(Buffer.from(line))[0].fault.kind).toBe(kind);
});
