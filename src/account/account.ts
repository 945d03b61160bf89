import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { CredentialRejected, type DeviceList, fetchDeviceList, registerBridge } from './backend.ts';
import { type Credential, readCredential } from './credential.ts';

export interface AccountState {
  state: 'signed-out' | 'connecting' | 'active' | 'unreachable' | 'rejected' | 'revoked' | 'full';
  detail: string;
}

export interface AccountOptions {
  nodeId: NodeId;
  /** What the app calls this bridge. */
  deviceName: string;
  /** Awaited before the list is used. */
  onList(list: DeviceList): Promise<void>;
  onState(state: AccountState): void;
}

const STANDING = {
  'signed-out': 'Not signed in: only devices allowed by hand can connect.',
  connecting: "Signed in; asking for the account's devices.",
  active: "Signed in: the account's devices can connect.",
  revoked: 'This bridge was revoked in the app. To pair it again, remove it in Settings → Devices, then restart it.',
  full: 'The account already has its 10 devices, so this bridge could not join. Remove one in Settings → Devices.',
} as const;

const standing = (state: keyof typeof STANDING): AccountState => ({ state, detail: STANDING[state] });

/** A moment on two clocks, since one can be set back and the other stops while a laptop sleeps. */
function stopwatch(): () => number {
  const [wall, steady] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - steady);
}

/** All that is known under one credential. It is dropped whole when the credential changes. */
interface Membership {
  credential: Credential;
  registration?: 'registered' | 'revoked' | 'full';
  trusted?: { nodeIds: ReadonlySet<NodeId>; age(): number } | undefined;
  sinceAsked(): number;
  current: Promise<void>;
  next?: Promise<void> | undefined;
}

/** A bridge's live view of its account: whether it belongs, and which devices do. */
export class Account {
  status: AccountState = standing('signed-out');
  private membership: Membership | undefined;

  constructor(private readonly options: AccountOptions) {}

  trusts(nodeId: NodeId): boolean {
    const trusted = this.membership?.trusted;
    return trusted?.nodeIds.has(nodeId) === true && trusted.age() < limits.account.outage;
  }

  /**
   * Settles once the backend has been asked within `maxAge`, whether or not it answered.
   * Requests are a second apart at least, and all who wait share one.
   */
  refresh(maxAge: number): Promise<void> {
    const membership = this.followCredential();
    if (!membership) return Promise.resolve();
    if (membership.sinceAsked() < maxAge) return membership.current;
    membership.next ??= membership.current.then(async () => {
      const wait = limits.account.betweenRequests - membership.sinceAsked();
      if (wait > 0) await delay(wait);
      membership.next = undefined;
      membership.sinceAsked = stopwatch();
      membership.current = this.update(membership);
      return membership.current;
    });
    return membership.next;
  }

  /** Notices `login` and `logout`. */
  private followCredential(): Membership | undefined {
    let credential: Credential | undefined;
    try {
      credential = readCredential();
      if (!credential) this.enter(standing('signed-out'));
    } catch (error) {
      this.enter({ state: 'rejected', detail: errorMessage(error) });
    }
    if (JSON.stringify(credential) === JSON.stringify(this.membership?.credential)) return this.membership;
    this.membership = credential && {
      credential,
      sinceAsked: () => Number.POSITIVE_INFINITY,
      current: Promise.resolve(),
    };
    if (credential) this.enter(standing('connecting'));
    return this.membership;
  }

  private async update(membership: Membership): Promise<void> {
    const isCurrent = (): boolean => membership === this.membership;
    if (!isCurrent()) return;
    try {
      const state = await this.synchronise(membership);
      if (isCurrent()) this.enter(standing(state));
    } catch (error) {
      const isRejected = error instanceof CredentialRejected;
      if (isRejected) membership.trusted = undefined;
      if (isCurrent()) this.enter({ state: isRejected ? 'rejected' : 'unreachable', detail: errorMessage(error) });
    }
  }

  private async synchronise(membership: Membership): Promise<'active' | 'revoked' | 'full'> {
    const { nodeId, deviceName, onList } = this.options;
    const fetchList = async (): Promise<DeviceList> => {
      const list = await fetchDeviceList(membership.credential);
      await onList(list);
      return list;
    };
    let list = await fetchList();
    // A revoked bridge does not register again by itself: that would undo its removal in the app.
    if (!membership.registration || membership.registration === 'full') {
      membership.registration = await registerBridge(membership.credential, nodeId, deviceName);
      if (membership.registration === 'registered' && !list.nodeIds.has(nodeId)) list = await fetchList();
    }
    const belongs = membership.registration === 'registered' && list.nodeIds.has(nodeId);
    membership.trusted = belongs ? { nodeIds: list.nodeIds, age: membership.sinceAsked } : undefined;
    return belongs ? 'active' : membership.registration === 'full' ? 'full' : 'revoked';
  }

  private enter(status: AccountState): void {
    const isNew = status.state !== this.status.state;
    this.status = status;
    if (isNew) this.options.onState(status);
  }
}
