export interface Rate {
  perSecond: number;
  burst: number;
}

/** Allows `burst` actions at once, and `perSecond` of them in the long run. */
export class TokenBucket {
  #tokens: number;
  #filledAt = performance.now();

  constructor(private readonly rate: Rate) {
    this.#tokens = rate.burst;
  }

  /** Whether one more action is allowed now. If so, it is counted. */
  take(): boolean {
    const now = performance.now();
    this.#tokens = Math.min(this.rate.burst, this.#tokens + ((now - this.#filledAt) * this.rate.perSecond) / 1000);
    this.#filledAt = now;
    if (this.#tokens < 1) return false;
    this.#tokens -= 1;
    return true;
  }

  /** Takes back the count of one action. */
  refund(): void {
    this.#tokens += 1;
  }
}
