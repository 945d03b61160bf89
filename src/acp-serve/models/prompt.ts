import type { LanguageModelV3FilePart, LanguageModelV3Message, LanguageModelV3TextPart } from '@ai-sdk/provider';
import type { Exchange, PromptPart, ReplyPart, ReplyRecord, ResultRecord } from '../conversation/records.ts';
import { EPHEMERAL } from './provider-options.ts';
import type { Provider } from './providers.ts';

export interface Recipient {
  provider: Provider;
  modelId: string;
}

type AssistantPart = (LanguageModelV3Message & { role: 'assistant' })['content'][number];

const NO_RESULT = 'The agent stopped before this call had a result. Check whether it took effect.';
const CACHE_UP_TO_HERE = { anthropic: { cacheControl: EPHEMERAL } };

function toUserPart(part: PromptPart, { provider }: Recipient): LanguageModelV3TextPart | LanguageModelV3FilePart {
  if (part.type === 'text') return { type: 'text', text: part.text };
  if (part.type === 'document') {
    return { type: 'text', text: `<attachment name=${JSON.stringify(part.name)}>\n${part.text}\n</attachment>` };
  }
  const isReadable = provider.protocol !== 'chat' || part.mediaType.startsWith('image/');
  if (!isReadable) return { type: 'text', text: `[${part.name} is left out, because this model cannot take it]` };
  return { type: 'file', data: part.data, mediaType: part.mediaType, filename: part.name };
}

/** A call id from another model is reduced to the characters that every provider accepts. */
const portable = (id: string, isOwn: boolean): string => (isOwn ? id : id.replace(/[^\w-]/g, '_'));

/** Reasoning and signatures mean something only to the model that made them. */
function toAssistantPart(part: ReplyPart, isOwn: boolean, { provider }: Recipient): AssistantPart[] {
  const providerOptions = isOwn ? part.metadata : undefined;
  if (part.type === 'call') {
    const input = typeof part.input === 'object' && part.input && !Array.isArray(part.input) ? part.input : {};
    return [
      { type: 'tool-call', toolCallId: portable(part.providerId, isOwn), toolName: part.name, input, providerOptions },
    ];
  }
  const isWanted =
    part.type === 'text' ? part.text.trim() : isOwn && (provider.protocol !== 'chat' || provider.wantsReasoningBack);
  return isWanted ? [{ type: part.type, text: part.text, providerOptions }] : [];
}

function replyMessages(
  { model, parts }: ReplyRecord,
  results: ResultRecord[],
  recipient: Recipient,
): LanguageModelV3Message[] {
  const isOwn = model === recipient.modelId;
  const content = parts.flatMap((part) => toAssistantPart(part, isOwn, recipient));
  if (content.every(({ type }) => type === 'reasoning')) return [];
  const answers = parts
    .filter((part) => part.type === 'call')
    .map((call) => {
      const { failed = true, text: value = NO_RESULT } = results.find(({ callId }) => callId === call.id) ?? {};
      const output = failed ? { type: 'error-text' as const, value } : { type: 'text' as const, value };
      return {
        type: 'tool-result' as const,
        toolCallId: portable(call.providerId, isOwn),
        toolName: call.name,
        output,
      };
    });
  // Not every protocol has a place for an image in a tool's result, but all take one from the user.
  const images = results.flatMap(({ image }) => (image ? toUserPart(image, recipient) : []));
  const messages: LanguageModelV3Message[] = [{ role: 'assistant', content }];
  if (recipient.provider.wantsReasoningBack && !content.some(({ type }) => type === 'reasoning')) {
    messages[0] = { role: 'assistant', content, providerOptions: { openaiCompatible: { reasoning_content: '' } } };
  }
  if (answers.length > 0) messages.push({ role: 'tool', content: answers });
  if (images.length > 0) messages.push({ role: 'user', content: images });
  return messages;
}

export function toPrompt(system: string, history: readonly Exchange[], recipient: Recipient): LanguageModelV3Message[] {
  const messages: LanguageModelV3Message[] = [
    { role: 'system', content: system },
    ...history.flatMap((exchange): LanguageModelV3Message[] =>
      exchange.type === 'prompt'
        ? [{ role: 'user', content: exchange.parts.map((part) => toUserPart(part, recipient)) }]
        : replyMessages(exchange, exchange.results, recipient),
    ),
  ];
  if (recipient.provider.wantsReplyAfterTool) {
    const filler: LanguageModelV3Message = { role: 'assistant', content: [{ type: 'text', text: 'Noted.' }] };
    return messages.flatMap((message, index) =>
      message.role === 'user' && messages[index - 1]?.role === 'tool' ? [filler, message] : message,
    );
  }
  if (recipient.provider.protocol === 'anthropic') {
    // Cache markers go on the system prompt, on the end of the previous request, and on the end of this one.
    const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
    for (const message of [messages[0], messages[lastReply - 1], messages.at(-1)]) {
      if (message) message.providerOptions = CACHE_UP_TO_HERE;
    }
  }
  return messages;
}
