import { hostname } from 'node:os';
import { Account, type AccountState } from '../account/account.ts';
import type { DeviceList } from '../account/backend.ts';
import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { delay, within } from '../base/wait.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { applyDeviceList, revokeDevice } from './edit.ts';
import { isExpired } from './format.ts';
import { accountDevices, compareWithLedger, type Ledger, readLedger } from './ledger.ts';
import { allowlist, revokedList } from './list-file.ts';
import { isUnknown, type Refusal, type Verdict } from './refusal.ts';

export type TrustEvent =
  | { type: 'problem'; problem: string }
  | { type: 'account'; status: AccountState }
  | { type: 'revoked-in-app' | 'revoked-by-hand'; nodeId: NodeId };

interface Watcher {
  nodeId: NodeId;
  onLost(refusal: Refusal): void;
  wasRefused: boolean;
}

const refuse = (refusal: Refusal): Verdict => ({ allowed: false, refusal });

/** Answers "may this device use this bridge now?", and says when the answer turns to no. */
export class Trust {
  readonly account: Account;
  private ledger: Ledger = { accounts: [], revoked: [] };
  /** Revoked in the app, but still on an allowlist that could not be written. */
  private unstoredFromApp: readonly NodeId[] = [];
  /** The same, for `iroh revoke`. */
  private readonly unstoredByHand = new Set<NodeId>();
  private failure: string | undefined;
  private readonly watchers = new Set<Watcher>();
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly bridge: { name: string; nodeId: NodeId },
    private readonly report: (event: TrustEvent) => void,
  ) {
    this.account = new Account({
      nodeId: bridge.nodeId,
      deviceName: `${bridge.name} on ${hostname()}`,
      onList: (list) => this.learn(list),
      onState: (status) => report({ type: 'account', status }),
    });
  }

  /** Starts following the files and the account. */
  start(): void {
    this.recheck();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  /** The answer for a new connection, for which the account's list is brought up to date if it has a say. */
  async admit(nodeId: NodeId): Promise<Verdict> {
    this.reload();
    const isByHandAlone = allowlist.lookUp(nodeId).length > 0 && !accountDevices(this.ledger).includes(nodeId);
    // The device may have enrolled or been revoked this very moment, so no earlier list will do.
    const refreshed = this.account.refresh(0);
    if (!isByHandAlone) await within(limits.account.admission, refreshed);
    return this.check(nodeId);
  }

  check(nodeId: NodeId): Verdict {
    this.reload();
    return this.judge(nodeId);
  }

  /** The answer from what is already loaded. What the owner wrote by hand outranks the account. */
  judge(nodeId: NodeId): Verdict {
    if (this.failure) return refuse('list-unreadable');
    if (this.unstoredFromApp.includes(nodeId)) return refuse('revoked');
    if (this.unstoredByHand.has(nodeId)) return refuse('revoked');
    const grants = allowlist.lookUp(nodeId);
    const here = grants.filter(({ only }) => !only || only.includes(this.bridge.name));
    const valid = here.find((grant) => !isExpired(grant));
    if (valid) return { allowed: true, label: valid.label };
    if (grants.length > 0) return refuse(here.length > 0 ? 'expired' : 'other-bridges-only');
    if (revokedList.lookUp(nodeId).length > 0) return refuse('revoked');
    if (this.account.trusts(nodeId)) return { allowed: true, label: undefined };
    return refuse(this.ledger.revoked.includes(nodeId) ? 'revoked' : 'unknown');
  }

  /** Calls back once if the device stops being allowed. Returns a function that ends the watch. */
  watch(nodeId: NodeId, onLost: (refusal: Refusal) => void): () => void {
    const watcher: Watcher = { nodeId, onLost, wasRefused: false };
    if (this.watchers.add(watcher).size === 1) this.schedule();
    return () => this.watchers.delete(watcher);
  }

  get unstoredRevocations(): NodeId[] {
    return [...this.unstoredByHand];
  }

  /** Keeps a device out from memory, and tries to store its revocation until that works. */
  async revokeUnstored(nodeId: NodeId): Promise<void> {
    if (this.unstoredByHand.has(nodeId)) return;
    this.unstoredByHand.add(nodeId);
    while (this.unstoredByHand.has(nodeId) && !this.isStopped) {
      await delay(limits.session.revocationRetry);
      await revokeDevice(nodeId).then(
        () => this.unstoredByHand.delete(nodeId),
        () => {},
      );
    }
    if (!this.unstoredByHand.has(nodeId)) this.report({ type: 'revoked-by-hand', nodeId });
  }

  /** Polling sees what file watching misses: replaced folders, links, mounts, and the clock passing an expiry. */
  private schedule(): void {
    clearTimeout(this.timer);
    const wait = this.watchers.size > 0 ? limits.session.trustCheck : limits.session.idleTrustCheck;
    this.timer = setTimeout(() => this.recheck(), wait).unref();
  }

  private recheck(): void {
    this.reload();
    void this.account.refresh(this.watchers.size > 0 ? limits.account.poll : limits.account.idlePoll);
    for (const watcher of this.watchers) {
      const verdict = this.judge(watcher.nodeId);
      // A new sign-in may be to the same account, and its first list is seconds away.
      if (isUnknown(verdict) && this.account.status.state === 'connecting') continue;
      // An editor that saves in place leaves the file empty for an instant, so one failed check is forgiven.
      if (!verdict.allowed && watcher.wasRefused) {
        this.watchers.delete(watcher);
        watcher.onLost(verdict.refusal === 'unknown' ? 'removed' : verdict.refusal);
      }
      watcher.wasRefused = !verdict.allowed;
    }
    this.schedule();
  }

  private reload(): void {
    try {
      for (const problem of [...allowlist.reload(), ...revokedList.reload()]) this.report({ type: 'problem', problem });
      this.ledger = readLedger();
      this.failure = undefined;
    } catch (error) {
      const problem = `Nobody is admitted. ${errorMessage(error)}`;
      if (this.failure !== problem) this.report({ type: 'problem', problem });
      this.failure = problem;
    }
  }

  private async learn(list: DeviceList): Promise<void> {
    const { gone, updated } = await compareWithLedger(list);
    this.unstoredFromApp = gone;
    try {
      for (const nodeId of updated ? await applyDeviceList(list) : []) this.report({ type: 'revoked-in-app', nodeId });
      this.unstoredFromApp = [];
    } catch (error) {
      this.report({ type: 'problem', problem: errorMessage(error) });
    }
  }
}
