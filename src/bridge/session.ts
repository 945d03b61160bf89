import { limits } from '../base/limits.ts';
import { deferred, unlessAborted, within } from '../base/wait.ts';
import { errorReply } from '../messages/compose.ts';
import { type Envelope, ErrorCode } from '../messages/envelope.ts';
import { describeFault, type Fault, type Message } from '../messages/reader.ts';
import type { Channel, Ending } from '../transports/channel.ts';
import { DeliveryDeadline } from './delivery-deadline.ts';
import { errorsInPlaceOf, findFault, type Party, type Role, trackRequests } from './forwarding.ts';
import { Unanswered } from './unanswered.ts';

export interface SessionHooks {
  onPassed?(from: Role, envelope: Envelope): void;
  onFault(from: Role, fault: Fault, message: Message): void;
}

interface Side extends Party {
  channel: Channel;
}

function isRefusedBy(channel: Channel, { envelopes: [only, ...others] }: Message, fault: Fault): boolean {
  if (!only || others.length > 0) return false;
  return channel.refuseFaulty?.(only, describeFault(fault)) ?? false;
}

const STATES = ['open', 'answering', 'flushing', 'closing', 'closed'] as const;
export type SessionState = (typeof STATES)[number];

/**
 * Carries messages between a client and a server until either is gone, and sees that no request is left hanging.
 * In a bridge the server is the backend; in `connect` it is the remote bridge.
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
  state: SessionState = 'open';
  private readonly client: Side;
  private readonly server: Side;
  private readonly firstEnding = deferred<Ending>();
  private readonly deadline = new DeliveryDeadline();

  constructor(
    client: Channel,
    server: Channel,
    private readonly hooks: SessionHooks,
  ) {
    this.client = { role: 'client', channel: client, asked: new Unanswered() };
    this.server = { role: 'server', channel: server, asked: new Unanswered() };
    const clientOutputEnded = this.pump(this.client, this.server);
    const serverOutputEnded = this.pump(this.server, this.client);
    void this.closeWhenClientIsGone(clientOutputEnded);
    void this.closeWhenClientIsAnswered(clientOutputEnded);
    void this.closeWhenServerIsGone(serverOutputEnded);
    this.ending = this.firstEnding.promise;
    this.closed = this.ending.then((ending) => this.closeChannels(ending, serverOutputEnded));
  }

  get isLive(): boolean {
    return this.state === 'open' || this.state === 'answering';
  }

  /** The first ending counts. A later, more urgent one only shortens the time for delivery. */
  close(ending: Ending): void {
    if (ending.kind === 'refused') this.abort(ending);
    else if (ending.kind === 'shutdown') this.flush(ending, limits.session.flushAtShutdown);
    else this.flushPatiently(ending);
  }

  /** Closes without delivering what is left. */
  abort(ending: Ending): void {
    this.flush(ending, 0);
  }

  /**
   *             the client
   *           ends its input              its last reply comes
   *    open ─────────────────▶ answering ───────────┐
   *      │                         │                ▼      the server's output ends,
   *      └─────────────────────────┴──────────▶ flushing ───────────────────────────▶ closing ──▶ closed
   *         either side is gone, or `close`                 or the deadline passes
   *
   * The client is heard only while open, and the server until closing. Then each open request gets an error, and both
   * channels are closed. No state is entered twice.
   */
  private advanceTo(state: SessionState): void {
    if (STATES.indexOf(state) > STATES.indexOf(this.state)) this.state = state;
  }

  private flush(ending: Ending, milliseconds: number, progress?: () => number): void {
    this.advanceTo('flushing');
    this.firstEnding.resolve(ending);
    this.deadline.limit(milliseconds, progress);
  }

  private flushPatiently(ending: Ending): void {
    this.flush(ending, limits.session.flush, () => this.client.channel.progress?.() ?? 0);
  }

  private async closeWhenClientIsGone(outputEnded: Promise<void>): Promise<void> {
    const ending = await this.client.channel.ended;
    await within(limits.session.settle, outputEnded);
    this.flush(ending, limits.session.settle);
  }

  /** Some servers drop their work at the end of input, so theirs stays open until they have answered. */
  private async closeWhenClientIsAnswered(outputEnded: Promise<void>): Promise<void> {
    await outputEnded;
    this.advanceTo('answering');
    this.failQuestionsToClient();
    const { asked } = this.client;
    await within(limits.session.lastReplies, unlessAborted(this.deadline.signal, asked.whenEmpty()));
    this.flushPatiently(
      asked.size === 0
        ? { kind: 'done', reason: 'the client finished' }
        : { kind: 'failed', reason: 'the last replies did not come in time' },
    );
  }

  private async closeWhenServerIsGone(outputEnded: Promise<void>): Promise<void> {
    const { ended } = this.server.channel;
    await Promise.race([outputEnded, ended]);
    const ending = await within(limits.session.settle, ended);
    this.flushPatiently(ending ?? { kind: 'failed', reason: 'the command closed its output' });
  }

  private async closeChannels(ending: Ending, serverOutputEnded: Promise<void>): Promise<Ending> {
    const { signal } = this.deadline;
    const serverClosed = this.server.channel.close(ending, signal);
    // A stopping bridge takes only the output that is there already, and does not wait for a process to exit.
    await (ending.kind === 'shutdown' ? within(0, serverOutputEnded) : unlessAborted(signal, serverOutputEnded));
    this.advanceTo('closing');
    this.failedRequests = this.client.asked.size;
    this.failOpenRequests(this.client, `No reply: ${ending.reason}.`);
    await Promise.all([this.client.channel.close(ending, signal), serverClosed]);
    this.advanceTo('closed');
    this.deadline.expire();
    return ending;
  }

  private async pump(from: Side, to: Side): Promise<void> {
    for await (const batch of from.channel.messages) {
      // Reading goes on after the end, so that the sender is not left blocked on a full pipe.
      if (this.hears(from)) await this.forward(batch, from, to);
      // This loop would otherwise keep a large message in memory until the next one comes.
      batch.length = 0;
    }
  }

  private hears(side: Side): boolean {
    if (side === this.client) return this.state === 'open';
    return this.state !== 'closing' && !this.deadline.signal.aborted;
  }

  /** Settles when there is room for more. */
  private forward(messages: readonly Message[], from: Side, to: Side): Promise<unknown> | undefined {
    const passed: Message[] = [];
    const returned: Message[] = [];
    for (const message of messages) {
      const fault = findFault(message, from);
      if (fault) {
        this.hooks.onFault(from.role, fault, message);
        if (isRefusedBy(to.channel, message, fault)) continue;
        const { toSender, toReceiver } = errorsInPlaceOf(message, fault, from, to);
        returned.push(...toSender);
        passed.push(...toReceiver);
        continue;
      }
      passed.push(message);
      this.bytesFrom[from.role] += message.bytes.length;
      for (const envelope of message.envelopes) {
        trackRequests(envelope, from, to);
        this.hooks.onPassed?.(from.role, envelope);
      }
    }
    const room = passed.length > 0 ? to.channel.send(passed) : undefined;
    const roomToReturn = returned.length > 0 ? from.channel.send(returned) : undefined;
    if (this.state !== 'open') this.failQuestionsToClient();
    // A server may not read until it has finished writing, so waiting for it to take errors could deadlock.
    return roomToReturn && from === this.client ? Promise.all([room, roomToReturn]) : room;
  }

  private failQuestionsToClient(): void {
    const { channel, asked } = this.server;
    if (!channel.takeBackQuestions) {
      this.failOpenRequests(this.server, 'No reply: the client has ended its input.');
      return;
    }
    asked.takeAll();
    channel.takeBackQuestions();
  }

  private failOpenRequests({ channel, asked }: Side, message: string): void {
    const ids = asked.takeAll();
    if (ids.length === 0 || this.deadline.signal.aborted) return;
    void channel.send(ids.map((id) => errorReply(id, ErrorCode.Internal, message)));
  }
}
