import type { ErrorCode } from './envelope.ts';
import { type Message, MessageReader } from './reader.ts';

const reader = new MessageReader(Number.POSITIVE_INFINITY);

/** A message of our own making. */
export function messageOf(json: string | Buffer): Message {
  return reader.whole(typeof json === 'string' ? Buffer.from(json) : json);
}

export function errorReply(id: string | undefined, code: ErrorCode, message: string): Message {
  return messageOf(`{"jsonrpc":"2.0","id":${id ?? 'null'},"error":${JSON.stringify({ code, message })}}`);
}
