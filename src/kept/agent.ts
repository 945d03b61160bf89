import { deferred } from '../base/wait.ts';
import { type BridgeEvent, faultEvent } from '../bridge/events.ts';
import type { ProcessChannel } from '../bridge/process-backend.ts';
import { Session } from '../bridge/session.ts';
import type { Message } from '../messages/reader.ts';
import type { Ending } from '../transports/channel.ts';
import { type Answer, answerIn, asObject, errorFor, ownRequest } from './acp.ts';
import { LocalChannel } from './local-channel.ts';
import { OpenRequests } from './open-requests.ts';

/** A connection that has started an agent or opened a session in it. It stays a user until it ends. */
export interface AgentUser {
  readonly room: Promise<void> | undefined;
  endIfStalled(): void;
  end(ending: Ending): void;
}

export interface AgentHooks {
  onMessage(agent: Agent, message: Message): void;
  /** The last connection that used it has gone. */
  onUnused(agent: Agent): void;
  /** Called once, after its open requests have failed. */
  onEnded(agent: Agent, ending: Ending): void;
  report(event: BridgeEvent): void;
}

/** One process of the agent's command. It outlives the connections that use it. */
export class Agent {
  readonly requests = new OpenRequests();
  /** Its reply to `initialize`. */
  introduction: Message | undefined;
  lastActivity = Date.now();
  wasPrompted = false;
  private readonly channel: LocalChannel;
  private readonly session: Session;
  private readonly users = new Set<AgentUser>();
  private usersChanged = deferred();
  private ending: Ending | undefined;
  private expiry: NodeJS.Timeout | undefined;

  constructor(
    readonly process: ProcessChannel,
    private readonly hooks: AgentHooks,
  ) {
    this.channel = new LocalChannel({
      onMessages: (messages) => this.receive(messages),
      onClose: (ending) => this.end(ending),
    });
    this.session = new Session(this.channel, process, {
      onFault: (from, fault, message) => hooks.report(faultEvent(from, fault, message, process.pid)),
    });
  }

  /** An error that comes while this is false is the bridge's, and not the agent's own. */
  get isRunning(): boolean {
    return this.session.isLive;
  }

  get isUsed(): boolean {
    return this.users.size > 0;
  }

  get room(): Promise<void> | undefined {
    return this.channel.room;
  }

  /** Which of the optional session methods it has announced. */
  supports(method: 'resume' | 'load' | 'close'): boolean {
    const answer = this.introduction && answerIn(this.introduction);
    if (!answer || 'problem' in answer) return false;
    const { loadSession, sessionCapabilities } = asObject(answer.result.agentCapabilities);
    return Boolean(method === 'load' ? loadSession : asObject(sessionCapabilities)[method]);
  }

  /** For a notification or a reply. */
  send(message: Message): void {
    this.lastActivity = Date.now();
    this.channel.put(message);
  }

  request(request: Message, sender: object, onReply: (reply: Message) => void): void {
    if (this.ending) onReply(errorFor(request, `No reply: ${this.ending.reason}.`));
    else this.send(this.requests.open(request, sender, onReply));
  }

  /** A request of the bridge's own. */
  call(method: string, params: object): Promise<Answer> {
    return new Promise((resolve) =>
      this.request(ownRequest(method, params), this, (reply) => resolve(answerIn(reply))),
    );
  }

  addUser(user: AgentUser): void {
    clearTimeout(this.expiry);
    this.users.add(user);
    this.announceUsersChanged();
  }

  removeUser(user: AgentUser): void {
    this.users.delete(user);
    this.announceUsersChanged();
    if (!this.isUsed && !this.ending) this.hooks.onUnused(this);
  }

  /** Ends the agent once it has been without users and messages for that long. */
  endWhenQuiet(milliseconds: number, ending: Ending): void {
    this.lastActivity = Date.now();
    const check = (): void => {
      const left = this.lastActivity + milliseconds - Date.now();
      if (left <= 0) this.end(ending);
      else this.expiry = setTimeout(check, left);
    };
    check();
  }

  end(ending: Ending): void {
    if (this.ending) return;
    this.ending = ending;
    clearTimeout(this.expiry);
    this.session.close(ending);
    this.channel.end(ending);
    this.requests.failAll(`No reply: ${ending.reason}.`);
    // A client cannot be told that only some of its sessions are gone. On a new connection it opens them again.
    for (const user of [...this.users]) user.end(ending);
    this.hooks.onEnded(this, ending);
  }

  private announceUsersChanged(): void {
    this.usersChanged.resolve();
    this.usersChanged = deferred();
  }

  /** The agent waits for a slow reader only if that is its one user, so that no connection holds up another. */
  private receive(messages: readonly Message[]): Promise<unknown> | undefined {
    this.lastActivity = Date.now();
    for (const message of messages) if (!this.ending) this.hooks.onMessage(this, message);
    const [only] = this.users;
    if (this.users.size === 1) return only?.room && Promise.race([only.room, this.usersChanged.promise]);
    for (const user of this.users) user.endIfStalled();
    return undefined;
  }
}
