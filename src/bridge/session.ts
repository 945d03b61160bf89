import { limits } from '../base/limits.ts';
import { deferred, unlessAborted, within } from '../base/wait.ts';
import { type Envelope, ErrorCode, errorReply, Slot } from '../messages/envelope.ts';
import type { Fault, Message } from '../messages/reader.ts';
import type { Channel, Ending } from '../transports/channel.ts';
import { Unanswered } from './unanswered.ts';

export type Role = 'client' | 'server';

export interface SessionHooks {
  /** The bytes to pass on for a client's message. */
  rewrite?: ((message: Message) => Buffer) | undefined;
  onPassed?(from: Role, envelope: Envelope): void;
  onFault(from: Role, fault: Fault, message: Message): void;
}

interface Side {
  role: Role;
  channel: Channel;
  /** What this side has asked of the other. */
  asked: Unanswered;
}

const TOO_MANY_REQUESTS: Fault = {
  kind: 'past-limit',
  description: `would leave more than ${limits.session.unanswered} requests unanswered`,
};
const FAULT_CODES: Record<Fault['kind'], ErrorCode> = {
  'not-json': ErrorCode.Parse,
  'not-json-rpc': ErrorCode.InvalidRequest,
  'past-limit': ErrorCode.InvalidRequest,
};
/** How long messages are still delivered after each kind of ending. */
const FLUSH_TIME: Record<Ending['kind'], number> = {
  done: limits.session.flush,
  failed: limits.session.flush,
  lost: limits.session.flush,
  busy: limits.session.flush,
  shutdown: limits.session.flushAtShutdown,
  refused: 0,
};

const isRequest = ({ kind }: Envelope): boolean => kind === 'request';

/**
 * Carries messages between a client and a server until either is gone, and sees that no request is left hanging.
 * In a bridge the server is the command; in `connect` it is the remote bridge.
 */
export class Session {
  /** Settles when the session starts to close. */
  readonly ending: Promise<Ending>;
  /** Settles when both sides are closed. */
  readonly closed: Promise<Ending>;
  /** How many of the client's requests the end of the session left without a reply. */
  failedRequests = 0;
  /** The size of the messages passed on from each side. */
  readonly bytesFrom: Record<Role, number> = { client: 0, server: 0 };
  private readonly client: Side;
  private readonly server: Side;
  private readonly decided = deferred<Ending>();
  private readonly giveUp = new AbortController();
  private readonly deadlines: NodeJS.Timeout[] = [];
  /** Only ever moves to the right. While draining, the client has nothing more to say but is still written to. */
  private state: 'open' | 'draining' | 'closed' = 'open';

  constructor(
    client: Channel,
    server: Channel,
    private readonly hooks: SessionHooks,
  ) {
    this.client = { role: 'client', channel: client, asked: new Unanswered() };
    this.server = { role: 'server', channel: server, asked: new Unanswered() };
    const fromClient = this.pump(this.client, this.server);
    const fromServer = this.pump(this.server, this.client);
    void this.followClient(fromClient);
    void this.followServer(fromServer);
    this.ending = this.decided.promise;
    this.closed = this.ending.then((ending) => this.finish(ending, fromServer));
  }

  /** Every way to end comes through here. The first ending counts; a later, more urgent one only hurries it. */
  close(ending: Ending, flushTime = FLUSH_TIME[ending.kind]): void {
    this.decided.resolve(ending);
    this.stopListening();
    if (flushTime === 0) this.giveUp.abort();
    else if (!this.giveUp.signal.aborted) this.deadlines.push(setTimeout(() => this.giveUp.abort(), flushTime));
  }

  private stopListening(): void {
    if (this.state === 'open') this.state = 'draining';
  }

  private async followClient(fromClient: Promise<void>): Promise<void> {
    const { ended } = this.client.channel;
    void ended.then(async (ending) => {
      await within(limits.session.settle, fromClient);
      this.close(ending, limits.session.settle);
    });
    await fromClient;
    this.stopListening();
    this.answerForClient();
    // Some servers drop their work at the end of input, so theirs stays open until they have answered.
    const answered = unlessAborted(this.giveUp.signal, this.client.asked.whenEmpty());
    await within(limits.session.lastReplies, answered);
    this.close(
      this.client.asked.size === 0
        ? { kind: 'done', reason: 'the client finished' }
        : { kind: 'failed', reason: 'the last replies did not come in time' },
    );
  }

  private async followServer(fromServer: Promise<void>): Promise<void> {
    const { ended } = this.server.channel;
    await Promise.race([fromServer, ended]);
    const ending = await within(limits.session.settle, ended);
    this.close(ending ?? { kind: 'failed', reason: 'the command closed its output' }, limits.session.flush);
  }

  private async finish(ending: Ending, fromServer: Promise<void>): Promise<Ending> {
    const { signal } = this.giveUp;
    const serverClosed = this.server.channel.close(ending, signal);
    if (ending.kind !== 'shutdown') await unlessAborted(signal, fromServer);
    this.state = 'closed';
    this.failedRequests = this.client.asked.size;
    this.fail(this.client, this.client.asked.takeAll(), `No reply: ${ending.reason}.`);
    await Promise.all([this.client.channel.close(ending, signal), serverClosed]);
    this.giveUp.abort();
    this.deadlines.forEach(clearTimeout);
    return ending;
  }

  private async pump(from: Side, to: Side): Promise<void> {
    const rewrite = from === this.client ? this.hooks.rewrite : undefined;
    for await (const messages of from.channel.messages) {
      // Reading goes on after the end, so that the sender is not left blocked on a full pipe.
      if (!this.hears(from)) continue;
      const passed: Buffer[] = [];
      const returned: Buffer[] = [];
      for (const message of messages) {
        const isOverloading = from.asked.size >= limits.session.unanswered && message.envelopes.some(isRequest);
        const fault = message.fault ?? (isOverloading ? TOO_MANY_REQUESTS : undefined);
        if (fault) this.reject(message, fault, from, to, passed, returned);
        else {
          passed.push(rewrite ? rewrite(message) : message.bytes);
          this.bytesFrom[from.role] += message.bytes.length;
          for (const envelope of message.envelopes) {
            track(envelope, from, to);
            this.hooks.onPassed?.(from.role, envelope);
          }
        }
      }
      const room = passed.length > 0 ? to.channel.send(passed) : undefined;
      if (returned.length > 0) {
        const roomToReturn = from.channel.send(returned);
        // A server may not read until it has finished writing, so waiting for it could deadlock.
        if (from === this.client) await roomToReturn;
      }
      if (this.state !== 'open') this.answerForClient();
      await room;
    }
  }

  private hears(side: Side): boolean {
    return side === this.client ? this.state === 'open' : this.state !== 'closed' && !this.giveUp.signal.aborted;
  }

  /** Whoever waits on a message that cannot be passed on gets an error in its place. */
  private reject(message: Message, fault: Fault, from: Side, to: Side, passed: Buffer[], returned: Buffer[]): void {
    this.hooks.onFault(from.role, fault, message);
    const answer = (id: string | undefined): void => {
      returned.push(errorReply(id, FAULT_CODES[fault.kind], `The message ${fault.description}.`));
    };
    let answers = 0;
    for (const { kind, id } of message.envelopes) {
      if (id === undefined) continue;
      if (kind === 'response' && to.asked.settle(id)) {
        passed.push(errorReply(id, ErrorCode.Internal, `The reply ${fault.description}.`));
      } else if (kind === 'request' || (kind === 'invalid' && from === this.client)) {
        answer(id);
        answers++;
      }
    }
    if (answers === 0 && from === this.client) answer(undefined);
  }

  /** A client that has ended its input can answer no question. */
  private answerForClient(): void {
    this.fail(this.server, this.server.asked.takeAll(), 'No reply: the client has ended its input.');
  }

  private fail({ channel }: Side, ids: readonly string[], message: string): void {
    if (ids.length === 0 || this.giveUp.signal.aborted) return;
    void channel.send(ids.map((id) => errorReply(id, ErrorCode.Internal, message)));
  }
}

function track({ kind, id, method, fields }: Envelope, from: Side, to: Side): void {
  if (id !== undefined && id !== 'null') {
    if (kind === 'request') from.asked.add(id);
    else to.asked.settle(id);
  } else if (method === 'notifications/cancelled') {
    // MCP does not answer a cancelled request.
    const cancelled = fields[Slot.CancelledId]?.text;
    if (cancelled !== undefined) from.asked.settle(cancelled);
  }
}
