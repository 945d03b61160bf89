import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { CredentialRejected, type DeviceList, fetchDeviceList, registerBridge, VersionRefused } from './backend.ts';
import { type Credential, readCredential } from './credential.ts';
import { BY_HAND_ONLY, DURING_AN_OUTAGE, describeAccountTrust, WHEN_THE_APP_ENROLS } from './explain.ts';

export interface AccountState {
  state: 'signed-out' | 'connecting' | 'active' | 'unreachable' | 'rejected' | 'outdated' | 'revoked' | 'full';
  /** For the user: who can connect in this state, and what to do about it. */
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

const DETAILS = {
  'signed-out': 'Not signed in: only devices allowed by hand can connect.',
  connecting: "Signed in; asking for the account's devices.",
  revoked: `This bridge was revoked in the app. To pair it again, remove it in Settings → Devices, then restart it. ${BY_HAND_ONLY}`,
  full: `The account already has its 10 devices, so this bridge could not join. Remove one in Settings → Devices. ${BY_HAND_ONLY}`,
} as const;

const stateOf = (state: keyof typeof DETAILS): AccountState => ({ state, detail: DETAILS[state] });

function stateAfterFailure(error: unknown): AccountState {
  const problem = errorMessage(error);
  if (error instanceof CredentialRejected) return { state: 'rejected', detail: `${problem} ${BY_HAND_ONLY}` };
  if (error instanceof VersionRefused) return { state: 'outdated', detail: `${problem} ${BY_HAND_ONLY}` };
  return { state: 'unreachable', detail: `${problem} ${DURING_AN_OUTAGE}` };
}

/** Measures on two clocks, since the wall clock can be set back and the steady one stops while a laptop sleeps. */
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
  /** The request that is under way, or the last one. */
  current: Promise<void>;
  /** The request that waits its turn, shared by all who need a newer list than `current`. */
  next?: Promise<void> | undefined;
}

/** A bridge's live view of its account: whether it belongs, and which devices do. */
export class Account {
  status: AccountState = stateOf('signed-out');
  private membership: Membership | undefined;

  constructor(private readonly options: AccountOptions) {}

  trusts(nodeId: NodeId): boolean {
    const trusted = this.membership?.trusted;
    return trusted?.nodeIds.has(nodeId) === true && trusted.age() < limits.account.outage;
  }

  /** For the log of a refusal: why the account did not admit an unknown device. Undefined when signed out. */
  whyNotListed(): string | undefined {
    switch (this.status.state) {
      case 'signed-out':
        return undefined;
      case 'connecting':
        return "The account's list of devices has not come yet.";
      case 'unreachable':
        return "The account's backend does not answer, so it could not be asked about this device.";
      case 'active':
        return `Your account does not list this device. ${WHEN_THE_APP_ENROLS}`;
      default:
        return `Your account admits no device here. ${this.status.detail.replace(` ${BY_HAND_ONLY}`, '')}`;
    }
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
      if (!credential) this.enter(stateOf('signed-out'));
    } catch (error) {
      this.enter({ state: 'rejected', detail: `${errorMessage(error)} ${BY_HAND_ONLY}` });
    }
    if (JSON.stringify(credential) === JSON.stringify(this.membership?.credential)) return this.membership;
    this.membership = credential && {
      credential,
      sinceAsked: () => Number.POSITIVE_INFINITY,
      current: Promise.resolve(),
    };
    if (credential) this.enter(stateOf('connecting'));
    return this.membership;
  }

  private async update(membership: Membership): Promise<void> {
    const isCurrent = (): boolean => membership === this.membership;
    if (!isCurrent()) return;
    const status = await this.synchronise(membership).catch(stateAfterFailure);
    // The last list outlives an outage, but not a backend's refusal to serve this bridge.
    if (status.state === 'rejected' || status.state === 'outdated') membership.trusted = undefined;
    if (isCurrent()) this.enter(status);
  }

  private async synchronise(membership: Membership): Promise<AccountState> {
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
    if (belongs) return { state: 'active', detail: describeAccountTrust(list) };
    return stateOf(membership.registration === 'full' ? 'full' : 'revoked');
  }

  private enter(status: AccountState): void {
    const isNew = status.state !== this.status.state;
    this.status = status;
    if (isNew) this.options.onState(status);
  }
}
