import { Slot } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { envelopeOf, errorFor, fieldOf, isBatch, sessionIdOf, withSessionId } from './acp.ts';
import type { Agent } from './agent.ts';
import type { Client } from './client.ts';
import type { Conversation } from './conversation.ts';
import type { Conversations } from './conversations.ts';
import { isQuestion } from './questions.ts';
import { remarks } from './remarks.ts';
import { readUpdate } from './update.ts';

export interface AgentRoute {
  conversations: Conversations;
  clients: Iterable<Client>;
  /** The connection that started the agent. It gets what belongs to no known session. */
  starter: Client;
  keepsTurns: boolean;
}

/** The tool that a message announces, by name or kind. A title is never used: it holds arguments. */
export function toolAnnouncedBy(message: Message): string | undefined {
  if (fieldOf(message, Slot.UpdateType) !== 'tool_call') return undefined;
  return fieldOf(message, Slot.ToolName) ?? fieldOf(message, Slot.ToolKind) ?? 'other';
}

/** A request for the client's files or terminal cannot wait: it fails if no client is there, or if that leaves. */
function passTo(client: Client | undefined, agent: Agent, message: Message): void {
  if (envelopeOf(message).kind !== 'request') client?.put(message);
  else if (client) client.request(message, agent, (reply) => agent.send(reply));
  else agent.send(errorFor(message, remarks.noClient));
}

function passCancel({ conversations, clients }: AgentRoute, agent: Agent, cancel: Message): void {
  const asking = conversations.of(agent).find(({ questions }) => questions.cancelForAgent(cancel));
  asking?.askQuestions();
  for (const client of asking ? [] : clients) {
    const translated = client.requests.translateCancel(cancel, agent);
    if (translated) client.put(translated);
  }
}

function routeToConversation(route: AgentRoute, conversation: Conversation, agent: Agent, message: Message): void {
  const { holder } = conversation;
  if (envelopeOf(message).kind !== 'request') conversation.handleUpdate(readUpdate(message));
  else if (isQuestion(message) && route.keepsTurns) conversation.handleQuestion(agent, message);
  else passTo(holder?.client, agent, holder ? withSessionId(message, holder.sessionId) : message);
}

function routeToSession(route: AgentRoute, agent: Agent, sessionId: string, message: Message): void {
  const { conversations, starter } = route;
  const conversation = conversations.inAgent(agent, sessionId);
  // To a client, the id of a session that is unknown here may mean a conversation in another process.
  const isAmbiguous = conversations.get(sessionId)?.agent !== undefined;
  if (conversation) routeToConversation(route, conversation, agent, message);
  else passTo(isAmbiguous ? undefined : starter, agent, message);
}

function passReply({ starter }: AgentRoute, agent: Agent, reply: Message): void {
  const wasAwaited = agent.requests.settle(reply);
  if (!wasAwaited) starter.put(reply);
}

/** Takes a message of an agent to the conversation or the client that it is for. */
export function routeFromAgent(route: AgentRoute, agent: Agent, message: Message): void {
  const { kind, method } = envelopeOf(message);
  const sessionId = sessionIdOf(message);
  if (isBatch(message)) route.starter.put(message);
  else if (kind === 'response') passReply(route, agent, message);
  else if (method === '$/cancel_request') passCancel(route, agent, message);
  else if (sessionId === undefined) passTo(route.starter, agent, message);
  else routeToSession(route, agent, sessionId, message);
}
