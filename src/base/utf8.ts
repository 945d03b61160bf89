import { isUtf8 } from 'node:buffer';
import { UserError } from './errors.ts';

/** NUL is valid UTF-8, but no text file holds it, and UTF-16 is full of it. */
const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0);

/**
 * The text of a file, without a byte order mark. Anything but UTF-8 is refused, because a lenient reading would be
 * written back garbled. `firstLine` is the number of the line at which the bytes start.
 */
export function decodeText(bytes: Buffer, source: string, firstLine = 1): string {
  if (isText(bytes)) return new TextDecoder().decode(bytes);
  // latin1 maps each byte to one character and back, so the lines keep their bytes.
  const lines = bytes.toString('latin1').split(/\r\n|\r|\n/);
  const line = firstLine + lines.findIndex((each) => !isText(Buffer.from(each, 'latin1')));
  throw new UserError(
    `${source}, line ${line}: this is not UTF-8 text.`,
    'Save it again as UTF-8; nothing was changed.',
  );
}
