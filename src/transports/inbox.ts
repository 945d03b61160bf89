import { limits } from '../base/limits.ts';
import type { Message } from '../messages/reader.ts';

export interface Source {
  pause(): void;
  resume(): void;
}

/**
 * Turns messages that are pushed into ones that can be awaited, and holds their source back while they pile up.
 * A stream's own iterator would do, at the price of several more turns of the task queue for each message.
 */
export class Inbox implements AsyncIterableIterator<Message[]> {
  private messages: Message[] = [];
  private size = 0;
  private state: 'flowing' | 'paused' | 'ended' = 'flowing';
  private wake: (() => void) | undefined;

  constructor(private readonly source: Source) {}

  add(message: Message | undefined): void {
    if (!message) return;
    this.messages.push(message);
    this.size += message.bytes.length + 1;
    if (this.size > limits.session.buffered && this.state === 'flowing') {
      this.state = 'paused';
      this.source.pause();
    }
    this.wake?.();
  }

  end(): void {
    this.state = 'ended';
    this.wake?.();
  }

  async next(): Promise<IteratorResult<Message[]>> {
    if (this.state === 'paused' && this.messages.length === 0) {
      this.state = 'flowing';
      this.source.resume();
    }
    if (this.messages.length === 0 && this.state !== 'ended') {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    const value = this.messages;
    this.messages = [];
    this.size = 0;
    this.wake = undefined;
    return value.length > 0 ? { value } : { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
