/** Says when an ending session gives up on the messages that it has not delivered yet. */
export class DeliveryDeadline {
  private readonly controller = new AbortController();
  private readonly timers: NodeJS.Timeout[] = [];
  readonly signal = this.controller.signal;

  /** Gives up after that time, unless an earlier limit comes first. While `progress` grows, the time starts anew. */
  limit(milliseconds: number, progress: () => number = () => 0): void {
    if (milliseconds === 0) this.expire();
    if (this.signal.aborted) return;
    let seen = progress();
    const timer = setInterval(() => {
      if (progress() === seen) this.expire();
      seen = progress();
    }, milliseconds);
    this.timers.push(timer);
  }

  expire(): void {
    this.timers.forEach(clearInterval);
    this.controller.abort();
  }
}
