import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeProblems, formatGrant, grantsOf, parseAllowlist, parseLine } from '../../src/allowlist/format.ts';

const ID = 'ab'.repeat(32);
const label = fc.oneof(
  fc.string({ minLength: 1 }),
  fc.string({ unit: 'binary', minLength: 1 }),
  fc.constantFrom('only', 'a  b', 'expires=1'),
);
const grant = fc.record(
  {
    nodeId: fc.stringMatching(/^[0-9a-f]{64}$/),
    label,
    only: fc.array(fc.stringMatching(/^[a-z0-9][a-z0-9_-]{0,8}$/), { minLength: 1 }),
    expires: fc.integer({ min: 0, max: 4e12 }),
  },
  { requiredKeys: ['nodeId'] },
);

test('any grants come back from the file, however it is spaced and saved', () => {
  const ending = fc.constantFrom('\n', '\r\n', ' \t\n', ' # note\r\n\r\n  ', '\n# note\n');
  fc.assert(
    fc.property(fc.array(grant), ending, (grants, end) => {
      const lines = parseAllowlist(grants.map((each) => formatGrant(each) + end).join(''));
      expect([grantsOf(lines), describeProblems(lines)]).toEqual([grants, []]);
    }),
  );
});

test('a line of other text grants nothing and harms no other line', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (noise) => {
      expect(grantsOf(parseAllowlist(`${noise}\n${ID}`))).toEqual([{ nodeId: ID }]);
    }),
  );
});

test.each([
  ['guest#2 only=docs', { label: 'guest#2', only: ['docs'] }],
  ['my old phone', { label: 'my old phone' }],
  ['ONLY = Docs, mcp  guest', { label: 'guest', only: ['docs', 'mcp'] }],
  ['expires=2030-01-31t18:00z #soon', { expires: Date.UTC(2030, 0, 31, 18) }],
])('reads %j', (rest, expected) => {
  expect(parseLine(`${ID}\t${rest}`).grant).toEqual({ nodeId: ID, ...expected });
});

test.each([
  'onyl=docs',
  '--only docs',
  'only: docs',
  'only docs',
  'only-docs',
  'guest #2 only=docs',
  'only=',
  'only=a only=b',
  'expires=2h',
  'expires=2030-02-31',
  'expires=1',
])('a mistyped restriction, %j, grants nothing', (rest) => {
  expect(parseLine(`${ID} ${rest}`)).toEqual({ text: `${ID} ${rest}`, about: ID, problem: expect.any(String) });
});
