import { isAbsolute, resolve } from 'node:path';
import { messageOf } from '../messages/compose.ts';
import { Slot, stringValue } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';

/** The app sends `cwd: "."` where ACP wants an absolute path. Every other byte stays as it is. */
export function withAbsoluteCwd(message: Message, directory: string): Message {
  const { bytes, envelopes } = message;
  // From the end, so that the places of earlier members of a batch hold.
  const result = envelopes.reduceRight((rewritten, { kind, method, fields }) => {
    const field = fields[Slot.Cwd];
    const cwd = stringValue(field);
    if (!field?.text || cwd === undefined || isAbsolute(cwd)) return rewritten;
    if (kind !== 'request' || !method?.startsWith('session/')) return rewritten;
    return Buffer.concat([
      rewritten.subarray(0, field.start),
      Buffer.from(JSON.stringify(resolve(directory, cwd))),
      rewritten.subarray(field.start + Buffer.byteLength(field.text)),
    ]);
  }, bytes);
  return result === bytes ? message : messageOf(result);
}
