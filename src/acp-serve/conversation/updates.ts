import type { ContentBlock, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { limits } from '../limits.ts';
import type { CallPart, CallView, ConversationRecord, PromptPart, ResultRecord, SpokenPart } from './records.ts';

// What the client is shown, both live and when a stored conversation is replayed.

export function spokenUpdate(type: SpokenPart['type'], text: string): SessionUpdate {
  return {
    sessionUpdate: type === 'text' ? 'agent_message_chunk' : 'agent_thought_chunk',
    content: { type: 'text', text },
  };
}

export function describeCall(
  { id, name, input }: CallPart,
  view: CallView,
): ToolCallUpdate & { title: string } & CallView {
  return { toolCallId: id, name, rawInput: input, ...view };
}

export function callUpdate(call: CallPart, view: CallView): SessionUpdate {
  return { sessionUpdate: 'tool_call', ...describeCall(call, view), status: 'pending' };
}

export function resultUpdate({ callId, failed, text, view }: ResultRecord): SessionUpdate {
  return {
    sessionUpdate: 'tool_call_update',
    toolCallId: callId,
    status: failed ? 'failed' : 'completed',
    content: (!failed && view.content) || [{ type: 'content', content: { type: 'text', text } }],
    rawOutput: text,
  };
}

function toContent(part: PromptPart): ContentBlock {
  if (part.type === 'text') return part;
  if (part.type === 'media' && part.mediaType.startsWith('image/') && part.data.length < limits.file.image) {
    return { type: 'image', mimeType: part.mediaType, data: part.data };
  }
  return { type: 'resource_link', name: part.name, uri: `attachment:${encodeURIComponent(part.name)}` };
}

export function* replay(records: readonly ConversationRecord[]): Generator<SessionUpdate> {
  const results = new Map(
    records.filter((record) => record.type === 'result').map((result) => [result.callId, result]),
  );
  for (const record of records) {
    if (record.type === 'prompt' && !record.hidden) {
      for (const part of record.parts) yield { sessionUpdate: 'user_message_chunk', content: toContent(part) };
    }
    for (const part of record.type === 'reply' ? record.parts : []) {
      if (part.type !== 'call') {
        if (part.text) yield spokenUpdate(part.type, part.text);
        continue;
      }
      const result = results.get(part.id) ?? {
        type: 'result',
        callId: part.id,
        failed: true,
        text: 'Interrupted.',
        view: { title: part.name },
      };
      yield callUpdate(part, { ...result.view, content: undefined });
      yield resultUpdate(result);
    }
  }
}
