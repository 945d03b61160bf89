import type { Child, Exit } from '../child/child.ts';

export interface PoolOptions {
  start(): Child;
  /** How many spares to keep at all times. Without a number: one, while no other instance runs. */
  warm: number | undefined;
  onSpareDied(child: Child, exit: Exit): void;
}

/** Hands out instances of the command, each used once, and keeps some started ahead of need. */
export class ChildPool {
  private readonly spares = new Set<Child>();
  /** These count until their process trees are gone. */
  private readonly inUse = new Set<Child>();
  /** Running, but not in the way of a default spare. */
  private readonly aside = new Set<Child>();
  /** Set when a spare dies, until a client next asks: a broken command must not be restarted in a loop. */
  private isPaused = false;
  private isClosed = false;

  constructor(private readonly options: PoolOptions) {
    this.refill();
  }

  take(): Child {
    const [child = this.options.start()] = this.spares;
    this.spares.delete(child);
    this.inUse.add(child);
    this.isPaused = false;
    // Starting a process blocks for some milliseconds, which this client should not wait through.
    setImmediate(() => this.refill());
    return child;
  }

  setAside(child: Child): void {
    if (this.inUse.delete(child)) this.aside.add(child);
    this.refill();
  }

  /** Ends the child's process tree. Only then may a default spare start, so that it meets no lock or stale data. */
  async release(child: Child): Promise<void> {
    await child.stop();
    this.inUse.delete(child);
    this.aside.delete(child);
    this.refill();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.spares, ...this.inUse, ...this.aside].map((child) => child.stop()));
  }

  private refill(): void {
    const wanted = this.options.warm ?? (this.inUse.size === 0 ? 1 : 0);
    while (!this.isClosed && !this.isPaused && this.spares.size < wanted) {
      const spare = this.options.start();
      this.spares.add(spare);
      void spare.exited.then((exit) => this.retireDeadSpare(spare, exit));
    }
  }

  private retireDeadSpare(spare: Child, exit: Exit): void {
    if (this.isClosed || !this.spares.delete(spare)) return;
    this.isPaused = true;
    this.inUse.add(spare);
    this.options.onSpareDied(spare, exit);
    void this.release(spare);
  }
}
