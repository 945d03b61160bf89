import { Slot } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { asObject, asString, fieldOf, type Loose, paramsOf } from './acp.ts';

/** A notification of an agent about one session, and what the bridge needs to know of it. */
export interface Update {
  message: Message;
  /** Its `sessionUpdate`, if it has one. */
  type: string | undefined;
  fields: Loose;
  toolCallId: string | undefined;
  /** What it adds to the text of the chat's message. */
  text: string;
  /** Set for a chunk that holds nothing but text. Chunks with equal keys can be joined. */
  joinKey: string | undefined;
}

const CHUNKS = ['agent_message_chunk', 'agent_thought_chunk'];
const PLAIN_CHUNK_FIELDS = ['sessionUpdate', 'content', 'messageId'];

export function readUpdate(message: Message): Update {
  const type = fieldOf(message, Slot.UpdateType);
  const params = paramsOf(message);
  const fields = asObject(params.update);
  const content = asObject(fields.content);
  const text = content.type === 'text' && CHUNKS.includes(`${type}`) ? asString(content.text) : undefined;
  const isPlain =
    text !== undefined &&
    Object.keys(params).length === 2 &&
    Object.keys(content).length === 2 &&
    Object.keys(fields).every((key) => PLAIN_CHUNK_FIELDS.includes(key));
  return {
    message,
    type,
    fields,
    toolCallId: asString(fields.toolCallId),
    text: type === 'agent_message_chunk' ? (text ?? '') : '',
    joinKey: isPlain ? `${type} ${JSON.stringify(fields.messageId)}` : undefined,
  };
}
