import type { Trust } from '../../allowlist/trust.ts';
import { UserError } from '../../base/errors.ts';
import type { Admission } from '../../bridge/admission.ts';
import type { Lock } from '../../state/lock.ts';
import type { ListenerEvents } from '../../transports/channel.ts';
import type { BridgeInfo, BridgeStatus } from '../control.ts';

/** The part of a running bridge that differs by transport. It is bound, and has claimed the bridge's name. */
export interface Listener {
  name: string;
  lock: Lock;
  admission: Admission;
  /** Only where devices are admitted by their keys. */
  trust?: Trust;
  /** Reports the address as soon as it is known, and takes up connections. */
  start(info: BridgeInfo, events: ListenerEvents): Promise<void>;
  status(): Pick<BridgeStatus, 'address' | 'iroh' | 'account' | 'unstoredRevocations'>;
  close(): Promise<void>;
}

export function nameInUse(name: string): UserError {
  return new UserError(
    `A bridge named "${name}" is already running.`,
    'Give this one its own with --name <name>, or see `thunderbolt status`.',
  );
}
