import { errorReply, messageOf } from '../messages/compose.ts';
import { type Envelope, ErrorCode, idKey, Slot, stringValue } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';

// Reads and writes ACP messages. One that is passed on is only spliced, so that all its other bytes stay as they were.

/** JSON from a client or an agent, of which no member can be relied on. */
export type Loose = { readonly [key: string]: unknown };

export const asObject = (value: unknown): Loose =>
  typeof value === 'object' && value !== null ? (value as Loose) : {};
export const asString = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

export const envelopeOf = ({ envelopes }: Message): Envelope => envelopes[0] as Envelope;
export const fieldOf = (message: Message, slot: Slot): string | undefined =>
  stringValue(envelopeOf(message).fields[slot]);
export const sessionIdOf = (message: Message): string | undefined => fieldOf(message, Slot.SessionId);

/** `undefined` for a notification or a reply. */
export function requestMethod(message: Message): string | undefined {
  const { kind, method } = envelopeOf(message);
  return kind === 'request' ? method : undefined;
}

/** The `idKey` of the request that a `$/cancel_request` names. */
export function cancelledKeyOf(cancel: Message): unknown {
  return idKey(envelopeOf(cancel).fields[Slot.CancelledId]?.text ?? 'null');
}

export function isBatch({ bytes }: Message): boolean {
  return bytes.find((byte) => byte > 0x20) === '['.charCodeAt(0);
}

const parse = ({ bytes }: Message): Loose => JSON.parse(bytes.toString());
export const paramsOf = (message: Message): Loose => asObject(parse(message).params);

export type Answer = { result: Loose } | { problem: string };

export function answerIn(response: Message): Answer {
  const { result, error } = parse(response);
  if (!error) return { result: asObject(result) };
  const { message, data } = asObject(error);
  // The ACP SDK turns a thrown error into "Internal error", and puts its text here.
  const details = asString(asObject(data).details);
  return { problem: [asString(message), details].filter(Boolean).join(': ') || 'no reason was given' };
}

/** The bytes with `json` in place of the value that is written as `old` at `start`. */
export function splice(bytes: Buffer, start: number, old: string, json: string): Buffer {
  return Buffer.concat([bytes.subarray(0, start), Buffer.from(json), bytes.subarray(start + Buffer.byteLength(old))]);
}

/** The message with one value replaced by that JSON. */
export function withField(message: Message, slot: Slot, json: string): Message {
  const field = envelopeOf(message).fields[slot];
  if (field?.text === undefined || field.text === json) return message;
  return messageOf(splice(message.bytes, field.start, field.text, json));
}

/** A reply keeps its own spelling of the id, such as `1` for `1.0`. */
export function withId(message: Message, id: string): Message {
  return idKey(envelopeOf(message).id ?? 'null') === idKey(id) ? message : withField(message, Slot.Id, id);
}

export function withSessionId(message: Message, sessionId: string): Message {
  return sessionIdOf(message) === sessionId ? message : withField(message, Slot.SessionId, JSON.stringify(sessionId));
}

export function withParams(request: Message, params: object): Message {
  const { id, method } = envelopeOf(request);
  return messageOf(
    `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${JSON.stringify(params)}}`,
  );
}

export function notification(method: string, params: object): Message {
  return messageOf(JSON.stringify({ jsonrpc: '2.0', method, params }));
}

let ownIds = 0;
/** As JSON. */
export const newRequestId = (): string => `"thunderbolt-bridge-${++ownIds}"`;

export function ownRequest(method: string, params: object): Message {
  return messageOf(`{"jsonrpc":"2.0","id":${newRequestId()},"method":"${method}","params":${JSON.stringify(params)}}`);
}

export function resultFor(request: Message | string, result: object): Message {
  const id = typeof request === 'string' ? request : envelopeOf(request).id;
  return messageOf(`{"jsonrpc":"2.0","id":${id},"result":${JSON.stringify(result)}}`);
}

export function errorFor(request: Message, problem: string, code = ErrorCode.Internal): Message {
  return errorReply(envelopeOf(request).id, code, problem);
}

export function sessionUpdate(sessionId: string, update: object): Message {
  return notification('session/update', { sessionId, update });
}
