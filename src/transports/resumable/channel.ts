import { limits } from '../../base/limits.ts';
import { type Deferred, deferred, unlessAborted } from '../../base/wait.ts';
import { toLines } from '../../messages/lines.ts';
import { bytesOf, type Message, MessageReader } from '../../messages/reader.ts';
import type { Channel, Ending, NetworkPath } from '../channel.ts';
import { Inbox } from '../inbox.ts';
import type { MessageBudget } from '../message-budget.ts';
import { resumeLimits } from './limits.ts';
import type { Link } from './link.ts';
import { Outbox } from './outbox.ts';
import { Silence } from './silence.ts';
import { type End, formatStatus, readStatuses, type Status } from './status.ts';
import { StreamWriter } from './stream-writer.ts';

export type ResumableState = 'greeting' | 'connected' | 'suspended' | 'ended';

export interface ResumableOptions {
  side: 'dialer' | 'bridge';
  /** For what the other side sends. */
  budget: MessageBudget;
  onState?(state: ResumableState): void;
  /** For the user: once when the other side is lost, and once when it is back. */
  onPause(isPaused: boolean): void;
}

/** The link in use. Whatever an earlier one still gives is ignored, because the other side sends it again. */
interface Attachment {
  link: Link;
  data: StreamWriter;
  control: StreamWriter;
  /** Whether it is known at which byte this link starts. */
  maySend: boolean;
  isStatusDue: boolean;
}

const TIME_UP: Ending = { kind: 'lost', reason: 'the connection was lost, and did not come back in time' };
const BAD_STATUS: Ending = { kind: 'failed', reason: 'the other side sent a status that cannot be right' };
const ALL_RECEIVED: Ending = { kind: 'done', reason: 'all was received' };
const UNDELIVERED: Ending = { kind: 'failed', reason: 'the last messages were not acknowledged' };
const HUNG_UP: Ending = { kind: 'lost', reason: 'this side hung up' };

/**
 * A channel that outlives its connections. Each side counts the bytes that it has received, and the other keeps what
 * is not yet counted, so a new link goes on at the very byte where the last one stopped.
 */
export class ResumableChannel implements Channel {
  readonly messages: Inbox;
  readonly ended: Promise<Ending>;
  state: ResumableState = 'greeting';
  private readonly ending = deferred<Ending>();
  private readonly outbox = new Outbox();
  private readonly silence = new Silence();
  private readonly heartbeat = setInterval(() => this.beat(), resumeLimits.heartbeat);
  private readonly reader: MessageReader;
  private attachment: Attachment | undefined;
  private received = 0;
  private reported = 0;
  private ownEnd: End | undefined;
  private theirEnd: End | undefined;
  private inputRoom: Deferred<void> | undefined;
  private isPaused = false;
  private beatsWhilePaused = 0;

  constructor(
    link: Link,
    private readonly options: ResumableOptions,
  ) {
    this.ended = this.ending.promise;
    this.reader = new MessageReader(options.budget.maxSize);
    const pause = (): void => {
      this.inputRoom = deferred();
    };
    this.messages = new Inbox({ pause, resume: () => this.resumeInput() }, options.budget.share());
    // The first link starts at byte 0, so the first request need not wait for a round trip.
    this.use(link).maySend = true;
  }

  /** Whether this side has ended the session, and only waits to deliver what is left. */
  get isClosing(): boolean {
    return this.ownEnd !== undefined;
  }

  /** Goes on over a new link. The channel must not have ended. */
  attach(link: Link): void {
    this.attachment?.link.close();
    this.use(link);
    this.enter('greeting');
  }

  send(messages: readonly Message[]): Promise<void> {
    if (this.ownEnd || this.state === 'ended') return Promise.resolve();
    const room = this.outbox.add(toLines(messages.map(bytesOf)));
    void this.attachment?.data.wake();
    return room;
  }

  /** The other side hangs up once it has both the last message and the ending, so both survive a cut. */
  async close(ending: Ending, giveUp: AbortSignal): Promise<void> {
    if (!giveUp.aborted) {
      this.ownEnd ??= { ...ending, sent: this.outbox.added };
      this.sendStatus();
      await unlessAborted(giveUp, this.ended);
    }
    if (this.state !== 'ended') this.end(this.isPaused && this.outbox.size > 0 ? UNDELIVERED : HUNG_UP, ending);
  }

  /** Ends the session on both sides without delivering what is left. */
  abort(ending: Ending): void {
    this.end(ending, ending);
  }

  networkPath(): NetworkPath {
    if (this.isPaused || !this.attachment) return { path: 'suspended', rttMs: undefined };
    return this.attachment.link.networkPath();
  }

  /** It also grows during a pause, which has its own time limit and must not be taken for a reader that stalled. */
  progress(): number {
    return this.outbox.acknowledged + this.beatsWhilePaused;
  }

  /**
   *                   the other side's
   *                     first status                 silence, or the link closes
   *  ──▶ greeting ─────────────────────▶ connected ─────────────────────────────▶ suspended
   *       ▲    │                          │     ▲                                  │  │  ▲
   *       │    │                          │     └──── the same link is heard ──────┘  │  │
   *       ├────│──────── `attach` ────────┘                                           │  │
   *       └────│──────── `attach` ────────────────────────────────────────────────────┘  │
   *            └──────── the link closes ────────────────────────────────────────────────┘
   *
   * Each leads to `ended`, for good, when either side ends the session or the silence has lasted too long.
   * Silence does not suspend `greeting`, because a bridge says nothing while its owner decides whether to admit a device.
   * A pause lasts from `suspended` to the next `connected`.
   */
  private enter(state: ResumableState): void {
    if (this.state === state || this.state === 'ended') return;
    this.state = state;
    this.options.onState?.(state);
    if (state !== (this.isPaused ? 'connected' : 'suspended')) return;
    this.isPaused = !this.isPaused;
    this.options.onPause(this.isPaused);
  }

  private end(ending: Ending, toTell: Ending): void {
    this.attachment?.link.close(toTell);
    this.attachment = undefined;
    this.messages.end();
    this.stop(ending);
  }

  /** Leaves the link to be read to its end. */
  private stop(ending: Ending): void {
    clearInterval(this.heartbeat);
    this.outbox.discard();
    this.resumeInput();
    this.ending.resolve(ending);
    this.enter('ended');
  }

  private use(link: Link): Attachment {
    const isInUse = (): boolean => this.attachment === attachment;
    const nextData = (): Buffer | undefined =>
      isInUse() && attachment.maySend ? this.outbox.take(limits.iroh.slice) : undefined;
    const attachment: Attachment = {
      link,
      data: new StreamWriter(link.data, nextData),
      control: new StreamWriter(link.control, () => (isInUse() ? this.takeStatus(attachment) : undefined)),
      maySend: false,
      isStatusDue: false,
    };
    this.attachment = attachment;
    this.sendStatus();
    void this.readControl(attachment);
    void this.watchForClose(attachment, this.readData(attachment));
    return attachment;
  }

  private async watchForClose(attachment: Attachment, dataRead: Promise<void>): Promise<void> {
    const ending = await attachment.link.closed;
    if (this.attachment !== attachment) return;
    if (!ending) {
      this.attachment = undefined;
      return this.enter('suspended');
    }
    this.stop(ending);
    await dataRead;
    this.messages.end();
  }

  private async readData(attachment: Attachment): Promise<void> {
    for (;;) {
      // What a closed link still has to give is bounded by its own window.
      if (this.inputRoom && this.state !== 'ended') await this.inputRoom.promise;
      const chunk = await attachment.link.data.read();
      if (!chunk || this.attachment !== attachment) return;
      this.received += chunk.length;
      this.messages.add(this.reader.lines(chunk), this.reader.unfinishedBytes);
      this.silence.reset();
      if (this.received - this.reported >= resumeLimits.acknowledgeEvery) this.sendStatus();
      this.endInputIfComplete();
    }
  }

  private resumeInput(): void {
    this.inputRoom?.resolve();
    this.inputRoom = undefined;
  }

  private async readControl(attachment: Attachment): Promise<void> {
    for await (const status of readStatuses(attachment.link.control)) {
      if (this.attachment !== attachment || this.state === 'ended') return;
      if (status === 'malformed' || !this.outbox.acknowledge(status.received)) return this.abort(BAD_STATUS);
      this.handleStatus(attachment, status);
    }
  }

  private handleStatus(attachment: Attachment, { end }: Status): void {
    if (!attachment.maySend) {
      this.outbox.rewind();
      attachment.maySend = true;
      void attachment.data.wake();
    }
    this.silence.reset();
    this.enter('connected');
    this.theirEnd ??= end;
    this.endInputIfComplete();
  }

  private endInputIfComplete(): void {
    if (!this.theirEnd || this.received < this.theirEnd.sent) return;
    const { kind, reason } = this.theirEnd;
    // A dialer that is done has only finished its input. It still waits for replies, and for the bridge's ending.
    const isHalfClose = this.options.side === 'bridge' && kind === 'done';
    if (this.received > this.theirEnd.sent) this.abort(BAD_STATUS);
    else if (isHalfClose) this.messages.end();
    else this.end({ kind, reason }, ALL_RECEIVED);
  }

  private sendStatus(): void {
    if (!this.attachment) return;
    this.attachment.isStatusDue = true;
    void this.attachment.control.wake();
  }

  private takeStatus(attachment: Attachment): Buffer | undefined {
    if (!attachment.isStatusDue) return undefined;
    attachment.isStatusDue = false;
    this.reported = this.received;
    return formatStatus({ received: this.received, end: this.ownEnd });
  }

  private beat(): void {
    const silence = this.silence.step();
    if (silence === 'too long') this.abort(TIME_UP);
    else if (silence === 'long' && this.state === 'connected') this.enter('suspended');
    if (this.isPaused) this.beatsWhilePaused++;
    this.sendStatus();
  }
}
