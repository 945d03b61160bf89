import { randomUUID } from 'node:crypto';
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { formatDuration } from '../../base/units.ts';
import type { ReplyPart, SpokenPart } from '../conversation/records.ts';
import { limits } from '../limits.ts';

/** Filled in as the stream arrives, so that it holds what came even if the stream breaks. */
export interface Reply {
  parts: ReplyPart[];
  stop?: 'done' | 'length' | 'refusal';
  /** The size of the conversation with this reply, as the provider counts it. */
  tokens?: number | undefined;
}

export type OnDelta = (type: SpokenPart['type'], text: string) => Promise<void>;

type Finish = LanguageModelV3StreamPart & { type: 'finish' };

/** Finish reasons, as the adapters name them or as they pass them on from a provider. Any other is a failure. */
// biome-ignore format: one outcome a row
const STOPS: Record<string, Reply['stop']> = {
  stop: 'done', 'tool-calls': 'done', eos: 'done', eos_token: 'done', end_turn: 'done', stop_sequence: 'done',
  length: 'length', model_length: 'length', max_tokens: 'length',
  'content-filter': 'refusal', sensitive: 'refusal',
};

function parseInput(json: string): unknown {
  try {
    return JSON.parse(json || '{}');
  } catch {
    // This fails the tool's check of its input, which tells the model what was wrong.
    return { invalidJson: json };
  }
}

function finish(reply: Reply, { finishReason: { unified, raw }, usage }: Finish): void {
  // Some adapters report a finish when the stream was only cut off. Such a finish has no reason from the provider.
  if (unified === 'other' && raw === undefined) return;
  reply.stop = STOPS[unified === 'other' ? `${raw}`.toLowerCase() : unified];
  if (!reply.stop) throw new Error(`the model stopped with ${raw ?? 'an error'}`);
  reply.tokens = usage.inputTokens.total && usage.inputTokens.total + (usage.outputTokens.total ?? 0);
}

async function collect(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  reply: Reply,
  onDelta: OnDelta,
  onEvent: () => void,
): Promise<void> {
  const open = new Map<string, SpokenPart>();
  for await (const event of stream) {
    onEvent();
    switch (event.type) {
      case 'error':
        throw event.error;
      case 'finish':
        finish(reply, event);
        break;
      case 'tool-call': {
        const { toolCallId: providerId, toolName: name, providerMetadata: metadata } = event;
        // Providers may use an id again, and a client needs one that is unique in the session.
        reply.parts.push({
          type: 'call',
          id: randomUUID(),
          providerId,
          name,
          input: parseInput(event.input),
          metadata,
        });
        break;
      }
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = event.type.startsWith('text') ? 'text' : 'reasoning';
        const key = `${type} ${event.id}`;
        let part = event.type.endsWith('start') ? undefined : open.get(key);
        if (!part) {
          part = { type, text: '' };
          open.set(key, part);
          reply.parts.push(part);
        }
        // Signatures of thinking arrive here, and must go back with the history.
        part.metadata = event.providerMetadata ?? part.metadata;
        if ('delta' in event && event.delta) {
          part.text += event.delta;
          await onDelta(type, event.delta);
        }
      }
    }
  }
  if (!reply.stop) throw new Error('the stream ended before the reply did');
}

/** One request to the model. Throws unless the reply arrives whole. */
export async function streamReply(
  model: LanguageModelV3,
  call: LanguageModelV3CallOptions & { abortSignal: AbortSignal },
  reply: Reply,
  onDelta: OnDelta,
): Promise<void> {
  const request = new AbortController();
  const silence = setTimeout(
    () => request.abort(new Error(`silent for ${formatDuration(limits.model.silence)}`)),
    limits.model.silence,
  );
  const cancel = (): void => request.abort();
  call.abortSignal.throwIfAborted();
  call.abortSignal.addEventListener('abort', cancel);
  try {
    const { stream } = await model.doStream({ ...call, abortSignal: request.signal });
    await collect(stream, reply, onDelta, () => silence.refresh());
  } finally {
    clearTimeout(silence);
    call.abortSignal.removeEventListener('abort', cancel);
  }
}
