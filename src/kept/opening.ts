import { limits as bridgeLimits } from '../base/limits.ts';
import { ErrorCode, Slot } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { answerIn, asString, envelopeOf, errorFor, fieldOf, paramsOf, resultFor, withSessionId } from './acp.ts';
import type { Agent } from './agent.ts';
import type { Client } from './client.ts';
import type { Conversation } from './conversation.ts';
import type { Conversations } from './conversations.ts';
import { asParagraph, remarks } from './remarks.ts';

// The requests that open a session on a connection: new, fork, resume and load.

const cwdOf = (request: Message): string => fieldOf(request, Slot.Cwd) ?? '';

/** Passes on a request that makes a session, and follows the session that comes of it. */
export function openNew(conversations: Conversations, client: Client, agent: Agent, request: Message): void {
  agent.request(request, client, (response) => {
    const answer = answerIn(response);
    const id = 'result' in answer ? asString(answer.result.sessionId) : undefined;
    // The scanner does not report a longer id, so its messages could not be told apart.
    const canFollow = id !== undefined && Buffer.byteLength(JSON.stringify(id)) < bridgeLimits.message.field / 2;
    if (!('result' in answer) || !canFollow || client.state === 'closed') return client.put(response);
    // An agent with one fixed id means a new session by it each time.
    const replaced = conversations.inAgent(agent, id);
    if (replaced) conversations.forget(replaced);
    const conversation = conversations.create(id, cwdOf(request));
    const [sessionId = id] = conversation.ids;
    conversation.settings.noteOpened(answer.result);
    if (envelopeOf(request).method === 'session/new') conversation.unusedParams = paramsOf(request);
    conversations.bind(conversation, agent);
    conversation.hold({ client, sessionId });
    client.put(sessionId === id ? response : resultFor(request, { ...answer.result, sessionId }));
  });
}

function askAgentToOpen(conversation: Conversation, agent: Agent, client: Client, request: Message): Promise<boolean> {
  return new Promise((resolve) => {
    agent.request(withSessionId(request, conversation.agentSessionId), client, (response) => {
      const answer = answerIn(response);
      client.put(response);
      if ('result' in answer) conversation.settings.noteOpened(answer.result);
      if ('result' in answer && conversation.turns.missed.length > 0) conversation.sendSettings();
      resolve('result' in answer);
    });
  });
}

/** Many agents cancel or refuse a session that is opened again during its turn, so the bridge answers for them. */
function takeOver(conversation: Conversation, agent: Agent, client: Client, sessionId: string, request: Message): void {
  conversation.hold({ client, sessionId });
  const { running, missed } = conversation.turns;
  const wantsHistory = envelopeOf(request).method === 'session/load';
  if (!running && (wantsHistory || missed.length === 0)) {
    const open = (): Promise<boolean> => askAgentToOpen(conversation, agent, client, request);
    // If this client leaves, the rest of the history must not be taken for a turn's output.
    void (wantsHistory ? conversation.holdMessagesDuring(open) : open());
    return;
  }
  if (wantsHistory) client.say(sessionId, asParagraph(remarks.loadedDuringTurn, true));
  client.put(resultFor(request, conversation.settings.result));
  conversation.sendSettings();
}

/** Handles `session/resume` and `session/load`. */
export function openAgain(conversations: Conversations, client: Client, sessionId: string, request: Message): void {
  const known = conversations.get(sessionId);
  if (known?.unusedParams && client.isApp) {
    // The app stores an id only as it prompts, so that prompt was lost. Once refused, it sends its transcript again.
    client.put(errorFor(request, 'That session was never prompted.', ErrorCode.NotFound));
    return;
  }
  if (known?.agent) {
    takeOver(known, known.agent, client, sessionId, request);
    return;
  }
  const { home } = client;
  const conversation = known ?? conversations.create(sessionId, cwdOf(request));
  if (!conversations.canReopen(conversation)) {
    if (!known) conversations.forget(conversation);
    client.put(errorFor(request, 'That session is gone.', ErrorCode.NotFound));
    return;
  }
  // It is held at once, because the history that `session/load` replays comes before the response.
  conversations.bind(conversation, home);
  conversation.hold({ client, sessionId });
  void conversation.holdMessagesDuring(async () => {
    if (!(await askAgentToOpen(conversation, home, client, request))) conversations.unbind(conversation);
  });
}
