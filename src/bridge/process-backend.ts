import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import { type Child, type ChildOptions, type Exit, startChild } from '../child/child.ts';
import type { MessageBudget } from '../transports/message-budget.ts';
import type { Backend, Place, ServerChannel } from './backend.ts';
import { childChannel } from './child-channel.ts';
import { ChildPool } from './child-pool.ts';
import { type BridgeEvent, faultEvent } from './events.ts';

export interface ProcessBackendOptions {
  child: ChildOptions;
  warm: number | undefined;
  maxProcesses: number;
  /** For what the processes send. */
  budget: MessageBudget;
  report(event: BridgeEvent): void;
}

export interface ProcessChannel extends ServerChannel {
  /** No connection uses it, so a spare may start beside it. */
  setAside(): void;
  /** Ends it without the time that `close` allows. */
  kill(): void;
}

export interface ProcessPlace extends Place {
  open(): ProcessChannel;
}

/** Gives each session a process of the command to itself, and ends it with the session. */
export class ProcessBackend implements Backend {
  private readonly pool: ChildPool;
  private placesTaken = 0;
  /** One for each process that is being ended. Each settles when that process's place is free. */
  private readonly exits = new Set<Promise<void>>();

  constructor(private readonly options: ProcessBackendOptions) {
    const { child, warm, report } = options;
    this.pool = new ChildPool({
      warm,
      start: () => startChild({ ...child, onErrorLine: (line, pid) => report({ type: 'stderr', pid, line }) }),
      onSpareDied: (spare, exit) => void this.reportDeadSpare(spare, exit),
    });
  }

  async reserve(): Promise<ProcessPlace | undefined> {
    // A client that reconnects at once can arrive before the news that it left.
    if (this.isFull && this.exits.size === 0) await delay(limits.session.placeGrace);
    while (this.isFull && this.exits.size > 0) await Promise.race(this.exits);
    if (this.isFull) return undefined;
    this.placesTaken++;
    return { open: () => this.open(), cancel: () => void this.placesTaken-- };
  }

  stop(): Promise<void> {
    return this.pool.close();
  }

  private get isFull(): boolean {
    return this.placesTaken >= this.options.maxProcesses;
  }

  private open(): ProcessChannel {
    const child = this.pool.take();
    const channel = childChannel(child, this.options.budget);
    const close: ServerChannel['close'] = (ending, giveUp) => {
      void channel.close(ending, giveUp);
      const exit = this.pool.release(child).then(() => {
        this.placesTaken--;
        this.exits.delete(exit);
      });
      this.exits.add(exit);
      return exit;
    };
    return {
      ...channel,
      pid: child.pid,
      close,
      setAside: () => this.pool.setAside(child),
      kill: () => void child.stopQuickly(),
    };
  }

  private async reportDeadSpare(spare: Child, { description }: Exit): Promise<void> {
    const { report, budget } = this.options;
    // The reason for its exit may have gone to stdout, which nobody has read yet.
    for await (const messages of childChannel(spare, budget).messages) {
      for (const message of messages)
        if (message.fault) report(faultEvent('server', message.fault, message, spare.pid));
    }
    report({ type: 'spare-died', pid: spare.pid, description });
  }
}
