import { type Deferred, deferred } from '../../base/wait.ts';
import { resumeLimits } from './limits.ts';

const ROOM_NOW = Promise.resolve();

/** Removes up to `size` bytes from the first buffer of the queue. */
function shiftBytes(queue: Buffer[], size: number): Buffer | undefined {
  const [first] = queue;
  if (!first || first.length <= size) return queue.shift();
  queue[0] = first.subarray(size);
  return first.subarray(0, size);
}

const copyOf = (queue: Buffer[]): Buffer[] => (queue.length > 0 ? [Buffer.concat(queue)] : []);

/**
 * The bytes that the other side has not acknowledged, kept so that a new connection can carry them again.
 *
 * A message of any size is taken, without a copy. Its sender waits until little of it is left, and a `MessageBudget`
 * counts a message for as long as its sender waits, so what is kept here stays within that budget.
 */
export class Outbox {
  /** These three are positions in the session's bytes: `acknowledged` ≤ `taken` ≤ `added`. */
  acknowledged = 0;
  private taken = 0;
  added = 0;
  private inFlight: Buffer[] = [];
  private waiting: Buffer[] = [];
  private room: Deferred<void> | undefined;

  get size(): number {
    return this.added - this.acknowledged;
  }

  /** Settles when there is room for more. */
  add(buffers: readonly Buffer[]): Promise<void> {
    for (const buffer of buffers) {
      this.waiting.push(buffer);
      this.added += buffer.length;
    }
    if (this.size <= resumeLimits.unacknowledged) return ROOM_NOW;
    this.room ??= deferred();
    return this.room.promise;
  }

  /** The next bytes to write, if there are any. */
  take(size: number): Buffer | undefined {
    const bytes = shiftBytes(this.waiting, size);
    if (!bytes) return undefined;
    this.inFlight.push(bytes);
    this.taken += bytes.length;
    return bytes;
  }

  /** Forgets what comes before that position. `false` if the other side cannot be there. */
  acknowledge(position: number): boolean {
    if (position < this.acknowledged || position > this.taken) return false;
    while (this.acknowledged < position) {
      this.acknowledged += (shiftBytes(this.inFlight, position - this.acknowledged) as Buffer).length;
    }
    if (this.room && this.size <= resumeLimits.unacknowledged) {
      // The tail of a large message would keep all of it in memory after the budget has stopped counting it.
      this.inFlight = copyOf(this.inFlight);
      this.waiting = copyOf(this.waiting);
      this.releaseSenders();
    }
    return true;
  }

  /** Makes `take` start again at the first byte that is not acknowledged. */
  rewind(): void {
    this.waiting = this.inFlight.concat(this.waiting);
    this.inFlight = [];
    this.taken = this.acknowledged;
  }

  discard(): void {
    this.inFlight = [];
    this.waiting = [];
    this.releaseSenders();
  }

  private releaseSenders(): void {
    this.room?.resolve();
    this.room = undefined;
  }
}
