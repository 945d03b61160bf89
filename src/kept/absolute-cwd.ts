import { isAbsolute, resolve } from 'node:path';
import { messageOf } from '../messages/compose.ts';
import { Slot, stringValue } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { splice } from './acp.ts';

/** The app sends `cwd: "."` where ACP wants an absolute path. Every other byte stays as it is. */
export function withAbsoluteCwd(message: Message, directory: string): Message {
  const { bytes, envelopes } = message;
  // From the end, so that the places of earlier members of a batch hold.
  const result = envelopes.reduceRight((rewritten, { kind, method, fields }) => {
    const field = fields[Slot.Cwd];
    const cwd = stringValue(field);
    if (!field?.text || cwd === undefined || isAbsolute(cwd)) return rewritten;
    if (kind !== 'request' || !method?.startsWith('session/')) return rewritten;
    return splice(rewritten, field.start, field.text, JSON.stringify(resolve(directory, cwd)));
  }, bytes);
  return result === bytes ? message : messageOf(result);
}
