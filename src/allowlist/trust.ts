import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { readBytes } from '../state/files.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { allowlistPath } from './file.ts';
import { describeProblems, type Grant, grantsOf, isExpired, parseAllowlist } from './format.ts';

export type Verdict = { allowed: true; label: string | undefined } | { allowed: false; reason: string };

interface Watcher {
  nodeId: NodeId;
  onLost(reason: string): void;
  wasRefused: boolean;
}

/** Answers "may this device use this bridge now?", and says when the answer turns to no. */
export class Trust {
  private content: Buffer | undefined;
  private failure: string | undefined;
  private grants = new Map<NodeId, Grant[]>();
  private readonly watchers = new Set<Watcher>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bridgeName: string,
    private readonly onProblem: (problem: string) => void,
  ) {
    this.reload();
  }

  async admit(nodeId: NodeId): Promise<Verdict> {
    return this.check(nodeId);
  }

  check(nodeId: NodeId): Verdict {
    this.reload();
    return this.judge(nodeId);
  }

  /** The answer from what is already loaded. */
  judge(nodeId: NodeId): Verdict {
    const grants = this.grants.get(nodeId) ?? [];
    const here = grants.filter(({ only }) => !only || only.includes(this.bridgeName));
    const valid = here.find((grant) => !isExpired(grant));
    if (valid) return { allowed: true, label: valid.label };
    if (here.length > 0) return { allowed: false, reason: 'access expired' };
    return { allowed: false, reason: grants.length > 0 ? 'not allowed on this bridge' : 'not allowed' };
  }

  /** Calls back once if the device stops being allowed. Returns a function that ends the watch. */
  watch(nodeId: NodeId, onLost: (reason: string) => void): () => void {
    const watcher: Watcher = { nodeId, onLost, wasRefused: false };
    this.watchers.add(watcher);
    // Polling sees what file watching misses: replaced folders, links, mounts, and the clock passing an expiry.
    this.timer ??= setInterval(() => this.recheck(), limits.session.trustCheck);
    return () => this.unwatch(watcher);
  }

  private unwatch(watcher: Watcher): void {
    this.watchers.delete(watcher);
    if (this.watchers.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private recheck(): void {
    this.reload();
    for (const watcher of this.watchers) {
      const verdict = this.judge(watcher.nodeId);
      // An editor that saves in place leaves the file empty for an instant, so one failed check is forgiven.
      if (!verdict.allowed && watcher.wasRefused) {
        this.unwatch(watcher);
        watcher.onLost(verdict.reason === 'not allowed' ? 'revoked' : verdict.reason);
      }
      watcher.wasRefused = !verdict.allowed;
    }
  }

  private reload(): void {
    let content: Buffer = Buffer.alloc(0);
    try {
      content = readBytes(allowlistPath()) ?? content;
      this.failure = undefined;
    } catch (error) {
      if (this.failure !== errorMessage(error)) this.onProblem(`Nobody is admitted. ${errorMessage(error)}`);
      this.failure = errorMessage(error);
    }
    if (this.content?.equals(content)) return;
    this.content = content;
    const lines = parseAllowlist(new TextDecoder().decode(content));
    for (const problem of describeProblems(lines)) this.onProblem(`${allowlistPath()}: ${problem}`);
    this.grants = new Map();
    for (const grant of grantsOf(lines))
      this.grants.set(grant.nodeId, [...(this.grants.get(grant.nodeId) ?? []), grant]);
  }
}
