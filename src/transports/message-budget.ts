import { limits } from '../base/limits.ts';
import { type Deferred, deferred } from '../base/wait.ts';

/** One stream's part in a budget. */
export interface BudgetShare {
  /** States how many undelivered bytes the stream holds now. */
  hold(bytes: number): void;
  /** `undefined` if the stream may be read on. Otherwise a promise, after which to ask again. */
  waitForRoom(): Promise<void> | undefined;
}

/**
 * Bounds the memory that the messages of many streams take together. A message is passed on only when it is whole, so
 * streams that had each read half of one could wait for each other for ever. To prevent that, one stream at a time may
 * overdraw the pool until its message is delivered. Small holdings are not counted, so small calls never wait, and a
 * part of the pool is closed to very large messages, so that a few hung commands do not hold up all the rest.
 *
 * Each direction needs a budget of its own, because a command may refuse to read until its reply has been taken.
 */
export class MessageBudget {
  private used = 0;
  private overdrawnBy: BudgetShare | undefined;
  private freed: Deferred<void> | undefined;

  constructor(
    /** The largest message. */
    readonly maxSize: number,
    private readonly pool = Number.POSITIVE_INFINITY,
  ) {}

  share(): BudgetShare {
    let counted = 0;
    const share: BudgetShare = {
      hold: (bytes) => {
        const before = counted;
        counted = bytes > limits.session.buffered ? bytes : 0;
        if (this.overdrawnBy !== share) this.used += counted - before;
        else if (counted === 0) this.overdrawnBy = undefined;
        if (counted < before) this.announceRoom();
      },
      waitForRoom: () => {
        const reserve = counted > limits.message.ordinary ? limits.message.heldForOrdinary : 0;
        if (counted === 0 || this.used < this.pool - reserve || this.overdrawnBy === share) return undefined;
        if (this.overdrawnBy) {
          this.freed ??= deferred();
          return this.freed.promise;
        }
        this.overdrawnBy = share;
        this.used -= counted;
        return undefined;
      },
    };
    return share;
  }

  private announceRoom(): void {
    this.freed?.resolve();
    this.freed = undefined;
  }
}
