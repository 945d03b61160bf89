import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration, parseSize } from '../../src/base/units.ts';

test('sizes and times are read as people type them', () => {
  expect(['4096', '512k', ' 1.5 MiB', '2GB', '1,5M', '-1', 'M'].map(parseSize)).toEqual([
    4096,
    512 << 10,
    1.5 * 2 ** 20,
    2 ** 31,
    undefined,
    undefined,
    undefined,
  ]);
  expect(['90s', '1h30m', '2 Days', '1.5h', '2', '5ms', '1 month', '-2h'].map(parseDuration)).toEqual([
    9e4,
    5.4e6,
    1.728e8,
    5.4e6,
    ...Array(4).fill(undefined),
  ]);
});

test('any text is a whole number or refused', () => {
  const text = fc.string({ unit: fc.constantFrom(...'019.,- smhdwkibe') });
  fc.assert(
    fc.property(text, (each) =>
      [parseSize(each), parseDuration(each)].every((value) => value === undefined || Number.isInteger(value)),
    ),
    { numRuns: 2000 },
  );
});
