import type { ToolCallContent } from '@agentclientprotocol/sdk';
import { limits } from '../limits.ts';
import type { Place } from '../workspace/workspace.ts';

const BLOCK = 4096;
const CUT = '\n[The rest of this change is too long to show.]\n';

/** The number of equal bytes at the start, or at the end, rounded down to whole blocks and less one for context. */
function sharedLength(a: Buffer, b: Buffer, most: number, atEnd: boolean): number {
  const block = (bytes: Buffer, length: number): Buffer =>
    atEnd
      ? bytes.subarray(bytes.length - length - BLOCK, bytes.length - length)
      : bytes.subarray(length, length + BLOCK);
  let length = 0;
  while (length + BLOCK <= most && block(a, length).equals(block(b, length))) length += BLOCK;
  return Math.max(0, length - BLOCK);
}

/** The change for the user to see: whole texts, or of a large file the part that differs. */
export function diffOf({ real }: Place, before: Buffer | undefined, after: Buffer): ToolCallContent[] {
  const shorter = Math.min(before?.length ?? 0, after.length);
  const isLarge = before !== undefined && Math.max(before.length, after.length) > limits.output.diff;
  const head = isLarge ? sharedLength(before, after, shorter, false) : 0;
  const tail = isLarge ? sharedLength(before, after, shorter - head, true) : 0;
  const excerpt = (bytes: Buffer): string => {
    const part = bytes.subarray(head, bytes.length - tail);
    return part.toString('utf8', 0, limits.output.diff) + (part.length > limits.output.diff ? CUT : '');
  };
  return [{ type: 'diff', path: real, oldText: before ? excerpt(before) : null, newText: excerpt(after) }];
}
