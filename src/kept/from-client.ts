import { ErrorCode } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { withAbsoluteCwd } from './absolute-cwd.ts';
import { envelopeOf, errorFor, isBatch, paramsOf, requestMethod, sessionIdOf, withSessionId } from './acp.ts';
import { routeFirstPrompt } from './adoption.ts';
import type { Agent } from './agent.ts';
import type { Client } from './client.ts';
import type { Conversation } from './conversation.ts';
import type { Conversations } from './conversations.ts';
import { openAgain, openNew } from './opening.ts';
import { introduce, pass, passBatch, passCancel, passReply } from './passing.ts';
import { readPrompt } from './prompt.ts';
import { remarks } from './remarks.ts';
import type { Holder } from './reply.ts';

export interface ClientRouterOptions {
  conversations: Conversations;
  agents(): Iterable<Agent>;
  adoptsTranscripts: boolean;
  /** Called before an agent works for a client. */
  onUse(agent: Agent, client: Client): void;
}

const ENDS_SESSION = ['session/close', 'session/delete'];

/** Takes each message of a client to the agent or the conversation that it is for. */
export class ClientRouter {
  /** The conversations that each client was told are open elsewhere. Its next prompt takes them. */
  private readonly toldOfTakeover = new WeakMap<Client, WeakSet<Conversation>>();

  constructor(private readonly options: ClientRouterOptions) {}

  /** Gives the agent whose input the message may have filled. */
  route(client: Client, original: Message): Agent {
    const message = withAbsoluteCwd(original, process.cwd());
    const sessionId = isBatch(message) ? undefined : sessionIdOf(message);
    if (sessionId === undefined || envelopeOf(message).kind === 'response') this.routeWithoutSession(client, message);
    else this.routeToSession({ client, sessionId }, message);
    return this.options.conversations.get(sessionId ?? '')?.agent ?? client.home;
  }

  private routeWithoutSession(client: Client, message: Message): void {
    const { home } = client;
    const method = requestMethod(message);
    if (isBatch(message)) passBatch(client, message);
    else if (envelopeOf(message).kind === 'response') passReply(client, message);
    else if (envelopeOf(message).method === '$/cancel_request') passCancel(client, this.options.agents(), message);
    else if (method === 'initialize') introduce(client, message);
    else if (method === 'session/new') openNew(this.options.conversations, client, home, message);
    else pass(client, home, message);
  }

  private routeToSession(caller: Holder, message: Message): void {
    const { conversations } = this.options;
    const { client, sessionId } = caller;
    const method = requestMethod(message);
    const conversation = conversations.get(sessionId);
    if (conversation?.pending) {
      void conversation.pending.then(() => client.state !== 'closed' && this.routeToSession(caller, message));
    } else if (method === 'session/resume' || method === 'session/load') {
      openAgain(conversations, client, sessionId, message);
    } else if (!conversation?.agent) {
      this.routeToClosedSession(caller, conversation, message);
    } else if (conversation.holder?.client === client || this.mayTakeOver(caller, conversation, message)) {
      conversation.hold(caller);
      if (method === 'session/prompt') this.routePrompt(caller, conversation, message);
      else this.routeToOpenSession(client, conversation, conversation.agent, message);
    }
  }

  /** The agent may have it stored, or may answer that it knows no such session. */
  private routeToClosedSession({ client, sessionId }: Holder, known: Conversation | undefined, message: Message): void {
    const { conversations } = this.options;
    const method = requestMethod(message);
    const agentSessionId = known?.agentSessionId ?? sessionId;
    const request = withSessionId(message, agentSessionId);
    if (conversations.inAgent(client.home, agentSessionId)) {
      // To the agent, that id means another conversation.
      if (method) client.put(errorFor(message, remarks.notOpenHere, ErrorCode.NotFound));
    } else if (method === 'session/fork') {
      openNew(conversations, client, client.home, request);
    } else {
      pass(client, client.home, request, () => {
        if (known && method === 'session/delete') conversations.forget(known);
      });
    }
  }

  /** While another client holds a conversation, this one is refused, unless it was told so before or wants to end it. */
  private mayTakeOver(caller: Holder, conversation: Conversation, message: Message): boolean {
    const { client } = caller;
    const method = requestMethod(message);
    if (method === undefined) return false;
    if (ENDS_SESSION.includes(method) || !conversation.holder) return true;
    if (method !== 'session/prompt') {
      client.put(errorFor(message, remarks.notOpenHere));
      return false;
    }
    const told = this.toldOfTakeover.get(client) ?? new WeakSet();
    if (told.delete(conversation)) return true;
    this.toldOfTakeover.set(client, told.add(conversation));
    client.refusePrompt(caller.sessionId, envelopeOf(message).id as string, remarks.heldElsewhere);
    return false;
  }

  private routePrompt(holder: Holder, conversation: Conversation, request: Message): void {
    const { conversations, adoptsTranscripts } = this.options;
    const prompt = readPrompt(request);
    const params = adoptsTranscripts ? conversation.unusedParams : undefined;
    conversation.unusedParams = undefined;
    if (params) routeFirstPrompt(conversations, { fresh: conversation, params, holder, request, prompt });
    else conversation.prompt(holder, request, prompt);
  }

  private routeToOpenSession(client: Client, conversation: Conversation, agent: Agent, message: Message): void {
    const { conversations, onUse } = this.options;
    const { method = '' } = envelopeOf(message);
    const request = withSessionId(message, conversation.agentSessionId);
    conversation.unusedParams = undefined;
    onUse(agent, client);
    if (requestMethod(message) === 'session/fork') {
      openNew(conversations, client, agent, request);
      return;
    }
    pass(client, agent, request, (result) => {
      if (method.startsWith('session/set_')) conversation.settings.noteChange({ ...paramsOf(message), ...result });
      if (ENDS_SESSION.includes(method)) conversation.turns.endAll();
      if (method === 'session/close') conversations.unbind(conversation);
      if (method === 'session/delete') conversations.forget(conversation);
    });
    if (method === 'session/cancel' || ENDS_SESSION.includes(method)) conversation.noteCancel();
  }
}
