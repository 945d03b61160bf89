export interface Rate {
  perSecond: number;
  burst: number;
}

export class TokenBucket {
  #tokens: number;
  #filledAt = performance.now();

  constructor(private readonly rate: Rate) {
    this.#tokens = rate.burst;
  }

  take(): boolean {
    const now = performance.now();
    this.#tokens = Math.min(this.rate.burst, this.#tokens + ((now - this.#filledAt) * this.rate.perSecond) / 1000);
    this.#filledAt = now;
    if (this.#tokens < 1) return false;
    this.#tokens -= 1;
    return true;
  }

  refund(): void {
    this.#tokens += 1;
  }
}
