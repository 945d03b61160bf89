import { isAscii, isUtf8 } from 'node:buffer';
import { UserError } from '../../base/errors.ts';

// The work is done on "byte strings", one character a byte, so that bytes outside a match cannot change.

export interface Replacement {
  oldText: string;
  newText: string;
  all: boolean;
}

const NOTHING_CHANGED = 'Nothing was changed.';

const toByteString = (text: string): string => Buffer.from(text).toString('latin1');
const withPlainEndings = (text: string): string => text.replaceAll('\r\n', '\n');

function findMatches(text: string, wanted: string, all: boolean): number[] {
  const starts: number[] = [];
  // Without replace_all the match must be unique, so overlapping matches are counted too.
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (all ? wanted.length : 1))) {
    starts.push(at);
  }
  if (starts.length === 0) {
    throw new UserError(
      `old_text was not found. ${NOTHING_CHANGED}`,
      'Read the file again, and copy the text exactly, without line numbers.',
    );
  }
  if (starts.length > 1 && !all) {
    throw new UserError(
      `old_text matches ${starts.length} times. ${NOTHING_CHANGED}`,
      'Include more of its surroundings, or set replace_all.',
    );
  }
  return starts;
}

/** Maps rising offsets in the text with plain endings to offsets in the original. */
function offsetMapper(original: string): (offset: number) => number {
  let removed = 0;
  let next = original.indexOf('\r\n');
  return (offset) => {
    for (; next >= 0 && next - removed < offset; next = original.indexOf('\r\n', next + 2)) removed++;
    return offset + removed;
  };
}

/** For rising offsets, the ending of the line there; on a last line without one, the ending before it. */
function endingFinder(text: string): (offset: number) => string {
  const last = text.lastIndexOf('\n');
  let lineFeed = -1;
  return (offset) => {
    if (lineFeed < offset) lineFeed = offset > last ? last : text.indexOf('\n', offset);
    return text[lineFeed - 1] === '\r' ? '\r\n' : '\n';
  };
}

function sharedEnds(a: string, b: string): { head: number; tail: number } {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (tail < shorter - head && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return { head, tail };
}

function requireEditable(bytes: Buffer, { oldText, newText }: Replacement): void {
  if (oldText === '') throw new UserError('old_text is empty.', 'Use write to create a file.');
  if (!(oldText + newText).isWellFormed()) {
    throw new UserError('The text has half of a character in it.', NOTHING_CHANGED);
  }
  if (bytes.includes(0)) throw new UserError('The file is binary or UTF-16.', 'Only 8-bit text can be edited.');
  if (!isUtf8(bytes) && !isAscii(Buffer.from(oldText + newText))) {
    throw new UserError(`The file is not UTF-8. ${NOTHING_CHANGED}`, 'Keep old_text and new_text to ASCII in it.');
  }
}

/** The model sees lines without their endings, so LF in its text stands for whichever ending the file has there. */
export function replaceText(bytes: Buffer, replacement: Replacement): { bytes: Buffer; count: number } {
  requireEditable(bytes, replacement);
  const original = bytes.toString('latin1');
  const [oldExact, newExact] = [toByteString(replacement.oldText), toByteString(replacement.newText)];
  const isExact = oldExact.includes('\r') && original.includes(oldExact);
  const [text = '', oldText = '', newText = ''] = [original, oldExact, newExact].map(
    isExact ? String : withPlainEndings,
  );
  const starts = findMatches(text, oldText, replacement.all);
  // In encodings such as Shift_JIS, a byte that looks like ASCII can be the second half of a character.
  if (!isUtf8(bytes) && starts.some((start) => text.charCodeAt(start - 1) > 0x7f)) {
    throw new UserError(
      `The file is not UTF-8, and the match may split a character. ${NOTHING_CHANGED}`,
      'Start old_text later.',
    );
  }

  // A file can mix line endings. So the start and end that both texts share are left alone, and each new line between
  // them gets the ending of the line that it replaces.
  const { head, tail } = sharedEnds(oldText, newText);
  const inserted = newText.slice(head, newText.length - tail);
  const toOriginal = isExact ? Number : offsetMapper(original);
  const endingAt = endingFinder(original);
  let copied = 0;
  const pieces = starts.map((start) => {
    const from = toOriginal(start + head);
    const untouched = original.slice(copied, from);
    copied = toOriginal(start + oldText.length - tail);
    const endings: string[] = original.slice(from, copied).match(/\r?\n/g) ?? [];
    let line = 0;
    return untouched + (isExact ? inserted : inserted.replaceAll('\n', () => endings[line++] ?? endingAt(from)));
  });
  return { bytes: Buffer.from(pieces.join('') + original.slice(copied), 'latin1'), count: starts.length };
}
