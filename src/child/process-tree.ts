import { limits } from '../base/limits.ts';
import { delay, within } from '../base/wait.ts';
import { listProcesses, type ProcessEntry, trySignal } from './process-table.ts';
import { guardGroup, TREE_VARIABLE } from './watchdog.ts';

/** `quickly` leaves a command only a moment to save its work. */
export type Pace = 'gently' | 'quickly';

/** A command on Linux or macOS, started as the leader of its own process group, with all that descends from it. */
export class ProcessTree {
  private groups: Set<number>;
  /** The processes that the last scan found, or `undefined` if it failed. */
  private members: ProcessEntry[] | undefined;
  private leaderIsRunning = true;
  private readonly stopGuarding: () => void;

  /** `treeId` is the value of TREE_VARIABLE that the leader was started with. */
  constructor(
    private readonly leader: number,
    private readonly treeId: string,
    private readonly leaderExited: Promise<unknown>,
  ) {
    this.groups = new Set([leader]);
    this.stopGuarding = guardGroup(leader);
    void leaderExited.then(() => {
      this.leaderIsRunning = false;
    });
  }

  /** Ends the leader's input, then sends SIGTERM to what is left of the tree, then SIGKILL. */
  async end(endInput: () => void, pace: Pace = 'gently'): Promise<void> {
    const timeAfterSigterm = this.leaderIsRunning ? limits.child.afterSigterm : limits.child.leftovers;
    // A process gets a new parent when its own exits, so the tree is traced before the leader is asked to exit.
    if (this.leaderIsRunning) this.scan();
    endInput();
    if (pace === 'gently') await within(limits.child.afterEndOfInput, this.leaderExited);
    await this.signalAndWait('SIGTERM', pace === 'gently' ? timeAfterSigterm : limits.child.afterQuickSigterm);
    if (this.groups.size > 0) await this.signalAndWait('SIGKILL', limits.child.afterSigkill);
    this.stopGuarding();
  }

  /** Signals each group of the tree once, and returns when the tree is empty or the time is up. */
  private async signalAndWait(signal: NodeJS.Signals, milliseconds: number): Promise<void> {
    const deadline = performance.now() + milliseconds;
    const hasTime = (): boolean => performance.now() < deadline;
    const signalled = new Set<number>();
    do {
      this.scan();
      for (const group of this.groups) {
        if (!signalled.has(group)) trySignal(-group, signal);
        signalled.add(group);
      }
      if (!this.leaderIsRunning && this.members?.length === 0) return;
      // A scan reads about every process on the machine. So the wait watches only the known members, and the next
      // scan, for any that they started meanwhile, comes when they are gone.
      do await delay(limits.child.poll);
      while (this.mayBeRunning() && hasTime());
    } while (hasTime());
  }

  private mayBeRunning(): boolean {
    if (this.leaderIsRunning || !this.members) return true;
    return this.members.some((member) => member.isRunning());
  }

  /** Updates the members and their groups. */
  private scan(): void {
    try {
      this.members = this.membersAmong(listProcesses());
    } catch {
      // Out of descriptors, most likely. The groups that are already known can still be signalled.
      this.members = undefined;
      return;
    }
    // The leader's group is kept whatever the table shows, until the kernel says that it is gone and its id is free.
    const leadersGroupExists = this.groups.has(this.leader) && trySignal(-this.leader, 0);
    this.groups = new Set(this.members.map(({ group }) => group));
    if (leadersGroupExists) this.groups.add(this.leader);
  }

  private membersAmong(processes: readonly ProcessEntry[]): ProcessEntry[] {
    const variable = `${TREE_VARIABLE}=${this.treeId}\0`;
    const members = new Set(
      processes.filter((entry) => this.groups.has(entry.group) || entry.hasInEnvironment(variable)),
    );
    // The loop also visits the members that it adds, and so reaches descendants at any depth.
    for (const { pid, group } of members) {
      for (const entry of processes) if (entry.parent === pid || entry.group === group) members.add(entry);
    }
    return [...members];
  }
}
