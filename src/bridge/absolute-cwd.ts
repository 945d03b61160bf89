import { isAbsolute, resolve } from 'node:path';
import { Slot, stringValue } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';

/** The app sends `cwd: "."` where ACP wants an absolute path. Every other byte stays as it is. */
export function withAbsoluteCwd({ bytes, envelopes }: Message, directory: string): Buffer {
  // From the end, so that the places of earlier members of a batch hold.
  return envelopes.reduceRight((rewritten, { kind, method, fields }) => {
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
}
