const LINE_FEED = 0x0a;
const LINE_END = Buffer.of(LINE_FEED);
const LARGEST_COPIED_AVERAGE = 64 * 1024;

/** The messages as LF-ended lines. Small ones are joined for a single write; large ones are not copied. */
export function toLines(messages: readonly Buffer[]): Buffer[] {
  let size = messages.length;
  for (const message of messages) size += message.length;
  if (size > LARGEST_COPIED_AVERAGE * messages.length) return messages.flatMap((message) => [message, LINE_END]);
  const joined = Buffer.allocUnsafe(size);
  let offset = 0;
  for (const message of messages) {
    joined.set(message, offset);
    offset += message.length;
    joined[offset++] = LINE_FEED;
  }
  return [joined];
}
