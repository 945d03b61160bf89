import { within } from '../base/wait.ts';
import type { Message } from '../messages/reader.ts';
import type { Loose } from './acp.ts';
import type { Agent } from './agent.ts';
import type { Conversation } from './conversation.ts';
import type { Conversations } from './conversations.ts';
import type { HistoryMatch } from './history.ts';
import { limits } from './limits.ts';
import { findTranscript, type Prompt, remember, TRANSCRIPT_HEADING, withText } from './prompt.ts';
import type { Holder } from './reply.ts';

// The app often comes back to a chat with `session/new` and a transcript of it. If that is the history of a known
// conversation, the prompt goes there instead, and the new id becomes another name for it.

/** The first prompt of a session that the agent has just made. */
export interface FirstPrompt {
  fresh: Conversation;
  /** The params of its `session/new`. */
  params: Loose;
  holder: Holder;
  request: Message;
  prompt: Prompt;
}

interface Candidate {
  conversation: Conversation;
  transcript: string;
  /** Without the part of the transcript that matched. */
  prompt: Prompt;
  last: HistoryMatch['last'];
}

/** A first turn has no transcript, so only the very same prompt, for a turn that is still kept, can point to it. */
function asRetryOfFirstTurn(conversation: Conversation, prompt: Prompt, hash: string): Candidate | undefined {
  const turn = conversation.turns.list.at(-1);
  if (!turn?.hasContent || turn.prompt.hash !== hash || !conversation.history.isOneTurn) return undefined;
  return { conversation, transcript: '', prompt, last: undefined };
}

function byTranscript(conversation: Conversation, prompt: Prompt, heading: number): Candidate | undefined {
  const preamble = prompt.text.slice(0, heading);
  const rest = prompt.text.slice(heading + TRANSCRIPT_HEADING.length);
  const candidates = conversation.history.match(rest).flatMap(({ length, last }) => {
    const typed = rest.slice(length);
    const own = { ...prompt, text: preamble + typed, typed };
    const fits = length > 0 && (last !== undefined || conversation.wouldRetry(own));
    return fits ? { conversation, transcript: rest.slice(0, length), prompt: own, last } : [];
  });
  return candidates.length === 1 ? candidates[0] : undefined;
}

/** Going on past messages that never arrived is worth it only for a turn that would otherwise be lost. */
function pastUnsentMessages(conversation: Conversation, prompt: Prompt, heading: number): Candidate | undefined {
  if (conversation.turns.list.every(({ wasDelivered }) => wasDelivered)) return undefined;
  const start = heading + TRANSCRIPT_HEADING.length;
  const [match, ...others] = conversation.history.matchBeforeUnsent(prompt.text.slice(start));
  if (!match || others.length > 0) return undefined;
  const end = start + match.length;
  // The agent gets those messages as a short transcript.
  const own = { ...prompt, text: prompt.text.slice(0, start) + prompt.text.slice(end) };
  return { conversation, transcript: prompt.text.slice(start, end), prompt: own, last: match.last };
}

/** The one conversation that the prompt continues. If two could be meant, neither is. */
function findCandidate(conversations: Conversations, { fresh, holder, prompt }: FirstPrompt): Candidate | undefined {
  const { client } = holder;
  const heading = findTranscript(prompt.text);
  const { hash } = remember(prompt);
  const eligible = conversations.all.filter((conversation) => {
    if (!conversation.devices.has(client.device) || conversation.cwd !== fresh.cwd) return false;
    // On one connection the app keeps each chat's session, so one that is open here is another chat's.
    return conversation.holder?.client !== client;
  });
  const exact = eligible.flatMap((conversation) => {
    const retry = asRetryOfFirstTurn(conversation, prompt, hash);
    return retry ?? (heading < 0 ? undefined : byTranscript(conversation, prompt, heading)) ?? [];
  });
  const isDecided = exact.length > 0 || heading < 0;
  const candidates = isDecided ? exact : eligible.flatMap((each) => pastUnsentMessages(each, prompt, heading) ?? []);
  return candidates.length === 1 ? candidates[0] : undefined;
}

/** Two tabs can start their chats with the same words. If the other one answers, this is no retry. */
async function isAnotherLiveChat({ conversation, transcript }: Candidate): Promise<boolean> {
  const client = conversation.holder?.client;
  if (transcript || client?.state !== 'open') return false;
  const answered = Promise.race([client.ping().then(() => true), client.ended.then(() => false)]);
  return (await within(limits.receipt.probe, answered)) ?? false;
}

/** Has a new process open the session of a conversation whose own process is gone. */
async function reopen(
  conversations: Conversations,
  conversation: Conversation,
  agent: Agent,
  params: Loose,
): Promise<void> {
  const method = (['resume', 'load'] as const).find((each) => agent.supports(each));
  if (!method || !conversations.canReopen(conversation)) return;
  conversations.bind(conversation, agent);
  const call = agent.call(`session/${method}`, { ...params, sessionId: conversation.agentSessionId });
  const answer = await within(limits.reopen / 2, call);
  if (answer && 'result' in answer) conversation.settings.noteOpened(answer.result);
  else conversations.unbind(conversation);
}

function adopt(conversations: Conversations, first: FirstPrompt, candidate: Candidate, freshAgent: Agent): void {
  const { fresh, holder, request } = first;
  const { conversation, transcript, prompt, last } = candidate;
  const hasOwnSession = conversation.agent !== undefined;
  if (!hasOwnSession) {
    // The agent cannot open the old session, but the chat is the same one and may have a turn to catch up on.
    conversation.agentSessionId = fresh.agentSessionId;
    conversation.settings = fresh.settings;
  } else if (freshAgent.supports('close')) void freshAgent.call('session/close', { sessionId: fresh.agentSessionId });
  conversations.forget(fresh);
  if (!hasOwnSession) conversations.bind(conversation, freshAgent);
  // This may be another chat that starts with the same words. The first one must then not come back to the same session.
  if (!transcript) conversation.retiredIds = [...conversation.ids];
  conversations.addId(conversation, holder.sessionId);
  conversation.hold(holder);

  if (last) conversation.turns.confirmByTranscript(last);
  conversation.history.replaceWith(transcript);
  conversation.sendSettings();
  if (hasOwnSession) conversation.prompt(holder, transcript ? withText(request, prompt.text) : request, prompt);
  else conversation.prompt(holder, request, prompt, transcript && TRANSCRIPT_HEADING + transcript);
}

/** A conversation of the device that is being opened or matched. It may be about to get this chat's previous prompt. */
function findUnsettled(conversations: Conversations, { holder }: FirstPrompt): Conversation | undefined {
  return conversations.all.find(({ pending, devices }) => pending && devices.has(holder.client.device));
}

/** Gives the conversation that has taken the prompt, if any. Prompts are matched one at a time, as they arrived. */
async function tryToAdopt(conversations: Conversations, first: FirstPrompt): Promise<Conversation | undefined> {
  const { fresh, params } = first;
  for (let other = findUnsettled(conversations, first); other; other = findUnsettled(conversations, first)) {
    await other.pending;
  }
  const candidate = findCandidate(conversations, first);
  if (!candidate) return undefined;
  const { conversation } = candidate;
  let adopter: Conversation | undefined;
  await conversation.holdMessagesDuring(async () => {
    if (await isAnotherLiveChat(candidate)) return;
    if (fresh.agent && !conversation.agent) await reopen(conversations, conversation, fresh.agent, params);
    // The conversation's turn may have moved on during those waits.
    const present = findCandidate(conversations, first);
    if (!fresh.agent || present?.conversation !== conversation) return;
    adopt(conversations, first, present, fresh.agent);
    adopter = conversation;
  });
  return adopter;
}

/** Gives a new session's first prompt to the conversation that it continues, or else to the new session. */
export function routeFirstPrompt(conversations: Conversations, first: FirstPrompt): void {
  const { fresh, holder, request, prompt } = first;
  const mayMatchSoon = findTranscript(prompt.text) >= 0 && findUnsettled(conversations, first);
  if (!mayMatchSoon && !findCandidate(conversations, first)) {
    fresh.prompt(holder, request, prompt);
    return;
  }
  void fresh.holdMessagesDuring(async () => {
    const adopter = await tryToAdopt(conversations, first);
    if (!adopter && fresh.agent) {
      fresh.hold(holder);
      fresh.prompt(holder, request, prompt);
    }
    // A prompt runs even if its client has left meanwhile.
    const conversation = adopter ?? fresh;
    if (holder.client.state === 'closed' && conversation.holder?.client === holder.client) conversation.release();
  });
}
