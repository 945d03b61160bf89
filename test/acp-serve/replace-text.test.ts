import fc from 'fast-check';
import { expect, test } from 'vitest';
import { replaceText } from '../../src/acp-serve/workspace/replace-text.ts';

const edit = (file: string | Buffer, oldText: string, newText: string, all = false) =>
  replaceText(Buffer.from(file), { oldText, newText, all }).bytes;

test.each([
  ['one\r\ntwo\r\nend\n', 'one\ntwo', '1\n2', '1\r\n2\r\nend\n'],
  ['a\r\nb\nc\r\n', 'a\nb\nc', 'a\nb\nC', 'a\r\nb\nC\r\n'],
  ['a\nb\r\nc\n', 'a\nb\nc', 'A\nb\nC', 'A\nb\r\nC\n'],
  ['a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['a\r\nb\r\n', 'a\n', '', 'b\r\n'],
  ['a\r\nb\r\n', 'a\r\n', 'a\n', 'a\nb\r\n'],
  ['a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
])('in %j, %j becomes %j', (file, oldText, newText, expected) => {
  expect(edit(file, oldText, newText).toString()).toBe(expected);
});

test('refuses what it cannot do exactly', () => {
  expect(() => edit('aaa', 'aa', 'b')).toThrow('matches 2 times');
  expect(() => edit(Buffer.from('café x', 'latin1'), 'x', 'é')).toThrow('not UTF-8');
  expect(() => edit(Buffer.of(0x83, 0x41), 'A', 'B')).toThrow('split a character');
  expect(() => edit(Buffer.from('text', 'utf16le'), 't', 'x')).toThrow('UTF-16');
});

test('every byte outside the match stays, whatever the encoding and endings', () => {
  const bytes = fc.array(
    fc.oneof(
      fc.constantFrom([13, 10], [10], [13], [0xef, 0xbb, 0xbf]),
      fc.integer({ min: 1, max: 255 }).map((byte) => [byte]),
    ),
  );
  const around = bytes.map((parts) => Buffer.from([...parts.flat(), 32]));
  const lines = fc.array(fc.stringMatching(/^[a-z$&\\ ]*$/), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(
      around,
      around,
      around,
      lines,
      lines,
      fc.constantFrom('\n', '\r\n'),
      (before, between, after, oldLines, newLines, ending) => {
        const marked = (each: string[], end: string) => `<<${each.join(end)}>>`;
        const file = (each: string[]) => {
          const part = Buffer.from(marked(each, ending) + ending);
          return Buffer.concat([before, part, between, part, after]);
        };
        expect(edit(file(oldLines), marked(oldLines, '\n'), marked(newLines, '\n'), true)).toEqual(file(newLines));
      },
    ),
    { numRuns: 1000 },
  );
});
