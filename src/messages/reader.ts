import { isUtf8 } from 'node:buffer';
import { limits } from '../base/limits.ts';
import { formatSize } from '../base/units.ts';
import { type Envelope, Slot, toEnvelope, WATCHED } from './envelope.ts';
import { type Scan, Scanner } from './scanner.ts';

export interface Fault {
  kind: 'not-json' | 'not-json-rpc' | 'past-limit';
  /** Completes "The message …". */
  description: string;
}

export const describeFault = ({ description }: Fault): string => `The message ${description}.`;

export interface Message {
  /** One line without its ending. Of an oversized message, only the start. */
  bytes: Buffer;
  /** One for each message of a batch, else one. For a faulty message, they hold what was read before the fault. */
  envelopes: Envelope[];
  fault: Fault | undefined;
}

export const bytesOf = ({ bytes }: Message): Buffer => bytes;

const LINE_FEED = 0x0a;
const RETURN = 0x0d;
const SPACE = 0x20;

const SCAN_FAULTS: Record<NonNullable<Scan['fault']>, Fault> = {
  syntax: { kind: 'not-json', description: 'is not valid JSON' },
  nesting: { kind: 'past-limit', description: `is nested more than ${limits.message.nesting} levels deep` },
  batch: { kind: 'past-limit', description: `is a batch of more than ${limits.message.batch}` },
};
const NOT_UTF8: Fault = { kind: 'not-json', description: 'is not valid UTF-8' };
const NOT_JSON_RPC: Fault = { kind: 'not-json-rpc', description: 'is not JSON-RPC 2.0' };

const isInvalid = ({ kind }: Envelope): boolean => kind === 'invalid';
const isBlank = (byte: number): boolean => byte === SPACE || byte === RETURN || byte === 0x09;

/** In valid JSON a line break is only spacing, but a line reader would see the start of another message. */
function blankOutLineBreaks(bytes: Buffer): void {
  for (const lineBreak of [LINE_FEED, RETURN]) {
    for (let at = bytes.indexOf(lineBreak); at >= 0; at = bytes.indexOf(lineBreak, at)) bytes[at] = SPACE;
  }
}

function withoutBom(bytes: Buffer, envelopes: Envelope[]): Buffer {
  if (bytes[0] !== 0xef) return bytes;
  for (const field of envelopes.flatMap(({ fields }) => fields)) if (field) field.start -= 3;
  return bytes.subarray(3);
}

/**
 * Finds the id at the end of a malformed reply, so that its request can be failed and does not hang. The scan stops at
 * the first error, and the MCP SDK writes the id last.
 */
function withTrailingId(bytes: Buffer, envelopes: Envelope[]): Envelope[] {
  const [first] = envelopes;
  if (!first?.fields[Slot.Outcome] || first.id !== undefined) return envelopes;
  const tail = bytes.subarray(-limits.message.field).toString();
  const id = /"id":\s*(0|-?[1-9]\d*|"[\w .:-]*")\s*(?:,\s*"jsonrpc":\s*"2.0"\s*)?\}\s*$/.exec(tail)?.[1];
  return [{ ...first, kind: 'response', id }];
}

/** Turns bytes into checked messages, holding no more than `maxSize` of them. */
export class MessageReader {
  private readonly scanner = new Scanner(WATCHED);
  private parts: Buffer[] = [];
  private size = 0;

  constructor(private readonly maxSize: number) {}

  /** How much is held of a message that is not whole yet. */
  get unfinishedBytes(): number {
    return this.size > this.maxSize ? 0 : this.size;
  }

  /** The messages whose lines this chunk completes. */
  lines(chunk: Buffer): Message[] {
    const messages: Message[] = [];
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      this.append(chunk, start, end);
      const message = this.endLine();
      if (message) messages.push(message);
      start = end + 1;
    }
    this.append(chunk, start, chunk.length);
    return messages;
  }

  /** Ends the current line, also where the input stops without a line feed. A blank line is no message. */
  endLine(): Message | undefined {
    const message = this.finish();
    return message.fault?.kind === 'not-json' && message.bytes.every(isBlank) ? undefined : message;
  }

  /** For transports that frame messages themselves. */
  whole(frame: Buffer): Message {
    this.append(frame, 0, frame.length);
    return this.finish();
  }

  private append(chunk: Buffer, start: number, end: number): void {
    if (start === end) return;
    this.scanner.write(chunk, start, end);
    const wasTooLarge = this.size > this.maxSize;
    this.size += end - start;
    if (wasTooLarge) return;
    this.parts.push(end - start === chunk.length ? chunk : chunk.subarray(start, end));
    if (this.size > this.maxSize) this.parts = [Buffer.concat(this.parts, Math.min(this.size, limits.message.excerpt))];
  }

  private finish(): Message {
    const { parts, size } = this;
    this.parts = [];
    this.size = 0;
    const scan = this.scanner.finish();
    const envelopes = scan.objects.map(toEnvelope);
    let bytes = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
    const fault = this.findFault(bytes, size, scan, envelopes);
    if (fault) return { bytes, envelopes: scan.fault ? withTrailingId(bytes, envelopes) : envelopes, fault };
    if (scan.hasLineBreak) {
      if (bytes.at(-1) === RETURN) bytes = bytes.subarray(0, -1);
      blankOutLineBreaks(bytes);
    }
    return { bytes: withoutBom(bytes, envelopes), envelopes, fault };
  }

  private findFault(bytes: Buffer, size: number, scan: Scan, envelopes: Envelope[]): Fault | undefined {
    if (size > this.maxSize) {
      const description = `is ${formatSize(size)}, over the limit of ${formatSize(this.maxSize)} (see --max-message)`;
      return { kind: 'past-limit', description };
    }
    if (scan.fault) return SCAN_FAULTS[scan.fault];
    if (envelopes.length === 0 || envelopes.some(isInvalid)) return NOT_JSON_RPC;
    return isUtf8(bytes) ? undefined : NOT_UTF8;
  }
}
