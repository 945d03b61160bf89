import { truncate } from '../../base/text.ts';
import type { Ending } from '../channel.ts';
import { resumeLimits } from './limits.ts';
import type { ByteStream } from './link.ts';

/** Says that a side sends nothing after its first `sent` bytes, and why. */
export interface End extends Ending {
  sent: number;
}

/** All that one side has to tell the other. Each replaces the last, so one that is lost needs no repeating. */
export interface Status {
  /** How many bytes of messages it has taken, over all connections of the session. */
  received: number;
  end?: End | undefined;
}

const KINDS: readonly Ending['kind'][] = ['done', 'failed', 'refused', 'busy', 'shutdown', 'lost'];

export function formatStatus({ received, end }: Status): Buffer {
  const shortEnd = end && { ...end, reason: truncate(end.reason, resumeLimits.reason) };
  return Buffer.from(`${JSON.stringify({ received, end: shortEnd })}\n`);
}

function parseStatus(line: Buffer): Status | 'malformed' {
  try {
    const { received, end } = JSON.parse(line.toString());
    if (!Number.isSafeInteger(received)) return 'malformed';
    if (end === undefined) return { received };
    const { sent, kind, reason } = end;
    const isWhole = Number.isSafeInteger(sent) && KINDS.includes(kind) && typeof reason === 'string';
    return isWhole ? { received, end: { sent, kind, reason } } : 'malformed';
  } catch {
    return 'malformed';
  }
}

export async function* readStatuses(control: ByteStream): AsyncGenerator<Status | 'malformed'> {
  let held = Buffer.alloc(0);
  for (let chunk = await control.read(); chunk; chunk = await control.read()) {
    held = Buffer.concat([held, chunk]);
    for (let end = held.indexOf('\n'); end >= 0; end = held.indexOf('\n')) {
      yield parseStatus(held.subarray(0, end));
      held = held.subarray(end + 1);
    }
    if (held.length > resumeLimits.statusLine) return yield 'malformed';
  }
}
