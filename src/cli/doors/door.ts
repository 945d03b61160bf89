import type { Trust } from '../../allowlist/trust.ts';
import { UserError } from '../../base/errors.ts';
import type { BridgeStatus } from '../../daemon/control.ts';
import type { Lock } from '../../state/lock.ts';
import type { ListenerEvents } from '../../transports/channel.ts';

/** The part of a running bridge that differs by transport: its listener, its name, and what it tells the user. */
export interface Door {
  name: string;
  lock: Lock;
  trust?: Trust;
  address(): Pick<BridgeStatus, 'iroh' | 'port'>;
  /** Prints the address now if it is known, and otherwise when it is. */
  announce(status: () => BridgeStatus): Promise<void>;
  close(): Promise<void>;
}

export interface DoorEvents extends ListenerEvents {
  onProblem(problem: string): void;
}

export function nameInUse(name: string): UserError {
  return new UserError(`A bridge named "${name}" is already running.`, 'Give this one its own with --name <name>.');
}
