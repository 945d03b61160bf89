import type { StopReason } from '@agentclientprotocol/sdk';
import { compact } from './compaction.ts';
import { type Conversation, estimateTokens } from './conversation/conversation.ts';
import type { PromptPart } from './conversation/records.ts';
import { resultUpdate, spokenUpdate } from './conversation/updates.ts';
import { limits } from './limits.ts';
import { ModelFailure } from './models/failure.ts';
import type { Model } from './models/model.ts';
import type { Reply } from './models/stream.ts';
import { type CallContext, runCall } from './tools/run-call.ts';
import { TOOL_DECLARATIONS } from './tools/toolbox.ts';

export interface Turn extends CallContext {
  conversation: Conversation;
  model: Model;
  system: string;
}

const EARLY_ENDS = {
  max_tokens: "The reply was cut off at the model's output limit.",
  refusal: 'The model or its provider refused to go on.',
  max_turn_requests: `The turn stopped after ${limits.stepsPerTurn} requests to the model. Send a message to go on.`,
} as const satisfies Partial<Record<StopReason, string>>;

const isFailure = (error: unknown, ...kinds: ModelFailure['kind'][]): boolean =>
  error instanceof ModelFailure && kinds.includes(error.kind);

/** Summarises the history, except a prompt that has no answer yet. False if that cannot make room. */
async function makeRoom({ conversation, model, client, signal }: Turn, isFirstStep: boolean): Promise<boolean> {
  // A prompt that exceeds the window by itself fails anyway, so the history is kept as it is.
  if (isFirstStep && estimateTokens(conversation.history.at(-1)?.parts ?? []) > model.settings.window) return false;
  const wasCompacted = await compact(conversation, isFirstStep ? 1 : 0, model, signal);
  if (wasCompacted) await client.remark('Earlier messages were summarised to make room.');
  return wasCompacted;
}

/** Streams one reply to the client and stores it. Of a reply that is cut short, only the text is kept. */
async function askModel({ conversation, model, system, client, signal }: Turn): Promise<Reply> {
  const reply: Reply = { parts: [] };
  try {
    await model.ask(
      {
        system,
        history: conversation.history,
        tools: TOOL_DECLARATIONS,
        signal,
        onDelta: (type, text) => client.show(spokenUpdate(type, text)),
      },
      reply,
    );
    return reply;
  } finally {
    if (reply.stop !== 'done') {
      reply.parts = reply.parts.flatMap((part) => (part.type === 'text' ? { type: part.type, text: part.text } : []));
    }
    if (reply.parts.length > 0) {
      conversation.add({ type: 'reply', model: model.id, parts: reply.parts, tokens: reply.tokens });
    }
  }
}

async function takeStep(turn: Turn, isFirstStep: boolean): Promise<Reply> {
  const { conversation, model } = turn;
  if (conversation.tokens > model.settings.window * limits.model.compactAt) await makeRoom(turn, isFirstStep);
  try {
    return await askModel(turn).catch(async (error) => {
      if (isFailure(error, 'too-long') && (await makeRoom(turn, isFirstStep))) return askModel(turn);
      if (!isFailure(error, 'media') || !conversation.hasMedia) throw error;
      // Otherwise one picture that the model refuses would fail every later turn too.
      conversation.add({ type: 'media-dropped' });
      await turn.client.remark(
        `${model.settings.model} refused an image or scan, so it goes on without those sent so far.`,
      );
      return askModel(turn);
    });
  } catch (error) {
    const isUnanswered = isFirstStep && conversation.history.at(-1)?.type === 'prompt';
    if (isUnanswered && isFailure(error, 'too-long', 'media', 'request')) conversation.add({ type: 'retraction' });
    throw error;
  }
}

/** The app ignores the stop reason, and sends a prompt again without end for as long as its reply shows nothing. */
async function endEarly({ client }: Turn, reason: keyof typeof EARLY_ENDS): Promise<StopReason> {
  await client.remark(EARLY_ENDS[reason]);
  return reason;
}

/** Answers one prompt: asks the model and runs its calls, in order, until it has no more. */
export async function runTurn(turn: Turn, prompt: PromptPart[]): Promise<StopReason> {
  const { conversation, model, client, signal } = turn;
  conversation.addPrompt(prompt);
  for (let step = 0; step < limits.stepsPerTurn; step++) {
    const { parts, stop } = await takeStep(turn, step === 0);
    await client.show({
      sessionUpdate: 'usage_update',
      used: Math.round(conversation.tokens),
      size: model.settings.window,
    });
    if (stop !== 'done') return endEarly(turn, stop === 'length' ? 'max_tokens' : 'refusal');
    const calls = parts.filter((part) => part.type === 'call');
    if (calls.length === 0) {
      // After tool calls a model may well have nothing to add.
      if (step > 0 || parts.some((part) => part.type === 'text' && part.text.trim())) return 'end_turn';
      throw new ModelFailure(`${model.settings.model} sent an empty reply.`, 'passing');
    }
    for (const call of calls) {
      const result = await runCall(call, turn);
      conversation.add(result);
      await client.show(resultUpdate(result));
    }
    signal.throwIfAborted();
  }
  return endEarly(turn, 'max_turn_requests');
}
