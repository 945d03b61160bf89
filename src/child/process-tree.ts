import { spawnSync } from 'node:child_process';
import { limits } from '../base/limits.ts';
import { delay, within } from '../base/wait.ts';
import { listProcesses, type ProcessEntry } from './process-table.ts';
import { guardGroup, TREE_VARIABLE } from './watchdog.ts';

/** A command, started as the leader of its own process group, with all that descends from it. */
export class ProcessTree {
  private groups: Set<number>;
  private leaderIsAlive = true;
  private readonly release: () => void;

  constructor(
    private readonly leader: number,
    private readonly mark: string,
    private readonly leaderExited: Promise<unknown>,
  ) {
    this.groups = new Set([leader]);
    this.release = guardGroup(leader);
    void leaderExited.then(() => {
      this.leaderIsAlive = false;
    });
  }

  /** Asks by `endInput`, then by SIGTERM, then insists. */
  async end(endInput: () => void): Promise<void> {
    if (process.platform === 'win32') return this.endOnWindows(endInput);
    const hadExited = !this.leaderIsAlive;
    // Look before anything exits, while the links from parent to child still hold.
    this.survey();
    endInput();
    await within(limits.child.afterEndOfInput, this.leaderExited);
    await this.signal('SIGTERM', hadExited ? limits.child.leftovers : limits.child.afterSigterm);
    await this.signal('SIGKILL', limits.child.afterSigkill);
    this.release();
  }

  private async signal(signal: NodeJS.Signals, patience: number): Promise<void> {
    if (this.groups.size === 0) return;
    const deadline = performance.now() + patience;
    const signalled = new Set<number>();
    while (this.survey() && performance.now() < deadline) {
      for (const group of this.groups) {
        if (!signalled.has(group)) signalGroup(group, signal);
        signalled.add(group);
      }
      await delay(limits.child.poll);
    }
  }

  /** Updates the set of groups that belong to the tree, and tells whether any is left. */
  private survey(): boolean {
    let processes: ProcessEntry[];
    try {
      processes = listProcesses();
    } catch {
      // Out of descriptors, most likely. The groups that we know of can still be signalled.
      return true;
    }
    const mark = `${TREE_VARIABLE}=${this.mark}\0`;
    const members = new Set(processes.filter((entry) => this.groups.has(entry.group) || entry.hasInEnvironment(mark)));
    // Iterating a set also visits what is added on the way.
    for (const { pid, group } of members) {
      for (const entry of processes) if (entry.parent === pid || entry.group === group) members.add(entry);
    }
    this.groups = new Set([...members].map(({ group }) => group));
    return this.groups.size > 0;
  }

  private async endOnWindows(endInput: () => void): Promise<void> {
    endInput();
    await within(limits.child.afterEndOfInput, this.leaderExited);

    if (this.leaderIsAlive) spawnSync('taskkill', ['/pid', String(this.leader), '/t', '/f']);
  }
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal);
  } catch {
    // It ended a moment ago, or runs as another user and is beyond our reach.
  }
}
