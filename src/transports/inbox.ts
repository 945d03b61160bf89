import { limits } from '../base/limits.ts';
import type { Message } from '../messages/reader.ts';
import type { BudgetShare } from './message-budget.ts';

export interface Source {
  pause(): void;
  resume(): void;
}

/**
 * Turns messages that are pushed into ones that can be awaited, and pauses their source while they pile up.
 * A stream's own iterator would do, at the price of several more turns of the task queue for each message.
 */
export class Inbox implements AsyncIterableIterator<Message[]> {
  private messages: Message[] = [];
  private queuedBytes = 0;
  /** The last batch counts until the next is asked for, because until then it is still being written somewhere. */
  private takenBytes = 0;
  private unfinishedBytes = 0;
  private state: 'flowing' | 'paused' | 'ended' = 'flowing';
  private wake: (() => void) | undefined;

  constructor(
    private readonly source: Source,
    private readonly share?: BudgetShare,
  ) {}

  /** The size of the messages that have not been delivered. */
  get backlog(): number {
    return this.queuedBytes + this.takenBytes;
  }

  /** `unfinishedBytes` is how much the source holds of a message that is not whole yet. */
  add(messages: readonly Message[], unfinishedBytes = 0): void {
    if (this.state === 'ended') return;
    for (const message of messages) {
      this.messages.push(message);
      this.queuedBytes += message.bytes.length + 1;
    }
    this.unfinishedBytes = unfinishedBytes;
    this.regulate();
    if (messages.length > 0) this.wake?.();
  }

  end(): void {
    this.state = 'ended';
    this.unfinishedBytes = 0;
    this.regulate();
    this.wake?.();
  }

  async next(): Promise<IteratorResult<Message[]>> {
    this.takenBytes = 0;
    this.regulate();
    if (this.messages.length === 0 && this.state !== 'ended') {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    const value = this.messages;
    this.messages = [];
    this.takenBytes = this.queuedBytes;
    this.queuedBytes = 0;
    this.wake = undefined;
    return value.length > 0 ? { value } : { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  private regulate(): void {
    this.share?.hold(this.backlog + this.unfinishedBytes);
    if (this.state === 'ended') return;
    const isBackedUp = this.backlog > limits.session.buffered;
    const room = isBackedUp ? undefined : this.share?.waitForRoom();
    void room?.then(() => this.regulate());
    const state = isBackedUp || room ? 'paused' : 'flowing';
    if (state === this.state) return;
    this.state = state;
    if (state === 'paused') this.source.pause();
    else this.source.resume();
  }
}
