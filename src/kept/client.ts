import type { ServerChannel } from '../bridge/backend.ts';
import type { SessionInfo } from '../bridge/events.ts';
import { errorReply } from '../messages/compose.ts';
import { type Envelope, ErrorCode, Slot, stringValue } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { type Ending, nodeIdOf, type Proof } from '../transports/channel.ts';
import { errorFor, ownRequest, sessionUpdate } from './acp.ts';
import type { Agent, AgentUser } from './agent.ts';
import { limits } from './limits.ts';
import { LocalChannel } from './local-channel.ts';
import { OpenRequests } from './open-requests.ts';
import { asParagraph, remarks } from './remarks.ts';

export interface ClientHooks {
  /** Gives the agent that the message went to, if any. */
  onMessage(client: Client, message: Message): Agent | undefined;
  onInputEnded(client: Client): void;
  onClosed(client: Client, ending: Ending): void;
}

/** All who hold a bridge's token count as one device. */
export const deviceOf = (proof: Proof): string => nodeIdOf(proof) ?? 'token';

/** One connection, as the agents see it. */
export class Client extends LocalChannel implements ServerChannel, AgentUser {
  readonly requests = new OpenRequests();
  readonly device: string;
  /** Whether it has introduced itself as the Thunderbolt app. */
  isApp = false;
  /** While `answering`, it has ended its input and only waits for replies. */
  state: 'open' | 'answering' | 'closed' = 'open';
  private readonly agents = new Set<Agent>();
  private lastPing = Promise.resolve();

  /** `home` gets all that names no session of another agent. A guest shares it, and did not start it. */
  constructor(
    readonly info: SessionInfo,
    readonly home: Agent,
    readonly isGuest: boolean,
    private readonly hooks: ClientHooks,
  ) {
    super({ onMessages: (messages) => this.receive(messages), onClose: (ending) => this.end(ending) });
    this.device = deviceOf(info.proof);
    this.use(home);
  }

  get pid(): number | undefined {
    return this.home.process.pid;
  }

  /** Keeps the agent from being ended as unused while this connection lasts. */
  use(agent: Agent): void {
    if (this.state === 'closed') return;
    this.agents.add(agent);
    agent.addUser(this);
  }

  /** If the client leaves first, the reply is an error. */
  request(request: Message, sender: object, onReply: (reply: Message) => void): void {
    if (this.state === 'open') this.put(this.requests.open(request, sender, onReply));
    else onReply(errorFor(request, remarks.noClient));
  }

  /**
   * Settles when the client has read all that was sent before, which may be never. Any JSON-RPC client answers a
   * method that it does not know, and a connection can look open for 30 s after its client has gone.
   */
  ping(): Promise<void> {
    const send = (onAnswer: () => void): void =>
      this.request(ownRequest('_thunderbolt/ping', {}), this, () => this.state === 'open' && onAnswer());
    this.lastPing = this.lastPing.then(() => new Promise(send));
    return this.lastPing;
  }

  say(sessionId: string, text: string): void {
    this.put(sessionUpdate(sessionId, { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }));
  }

  /**
   * The error for a prompt that must not be run again. The app sends a failed prompt up to three more times unless the
   * error has this shape, and never shows an error's text, so its caller says the problem in a chunk first.
   */
  finalError(id: string, problem: string): Message {
    const message = this.isApp ? JSON.stringify({ error: problem, isRetryable: false }) : problem;
    return errorReply(id, ErrorCode.Internal, message);
  }

  /** Fails a prompt that has not become a turn. */
  refusePrompt(sessionId: string, id: string, problem: string): void {
    if (this.isApp) this.say(sessionId, asParagraph(problem, true));
    this.put(this.finalError(id, problem));
  }

  refuseFaulty({ id, method, fields }: Envelope, problem: string): boolean {
    const sessionId = stringValue(fields[Slot.SessionId]);
    if (!this.isApp || method !== 'session/prompt' || id === undefined || sessionId === undefined) return false;
    this.refusePrompt(sessionId, id, problem);
    return true;
  }

  takeBackQuestions(): void {
    if (this.state !== 'open') return;
    this.state = 'answering';
    this.requests.failAll(remarks.noClient);
    this.hooks.onInputEnded(this);
  }

  endIfStalled(): void {
    if (this.messages.backlog > limits.backlog) this.end({ kind: 'lost', reason: 'the client has stopped reading' });
  }

  override end(ending: Ending): void {
    if (this.state === 'closed') return;
    this.state = 'closed';
    this.hooks.onClosed(this, ending);
    this.requests.failAll(remarks.noClient);
    super.end(ending);
    for (const agent of this.agents) agent.removeUser(this);
  }

  private receive(messages: readonly Message[]): Promise<unknown> | undefined {
    const rooms = new Set<Promise<void>>();
    for (const message of messages) {
      const room = this.state === 'closed' ? undefined : this.hooks.onMessage(this, message)?.room;
      if (room) rooms.add(room);
    }
    // A kept agent that does not read must not keep a closed connection's message in the bridge's memory budget.
    return rooms.size > 0 ? Promise.race([Promise.all(rooms), this.ended]) : undefined;
  }
}
