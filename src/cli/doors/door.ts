import { UserError } from '../../base/errors.ts';
import type { Gate } from '../../bridge/bridge.ts';
import type { BridgeEvent } from '../../bridge/events.ts';
import type { BridgeInfo, BridgeStatus } from '../../daemon/control.ts';
import type { Lock } from '../../state/lock.ts';
import type { ListenerEvents } from '../../transports/channel.ts';
import type { BridgeFlags } from '../commands/bridge.ts';

/** The part of a running bridge that differs by transport: its listener, its name, and what it tells the user. */
export interface Door {
  name: string;
  lock: Lock;
  gate?: Gate;
  refreshAccount?(): Promise<void>;
  status(): Pick<BridgeStatus, 'address' | 'iroh' | 'account'>;
  /** Prints the address now if it is known, and otherwise when it is. */
  announce(info: BridgeInfo): Promise<void>;
  close(): Promise<void>;
}

export interface DoorContext extends ListenerEvents {
  /** A service's output lands in logs that others may be able to read. */
  isService: boolean;
  report(event: BridgeEvent): void;
}

export function requireFittingFlags({ transport, bind, tokenFile }: BridgeFlags): void {
  if (transport === 'wss' && bind)
    throw new UserError('The WebSocket listens on loopback only.', '--bind goes with --transport iroh.');
  if (transport === 'iroh' && tokenFile)
    throw new UserError('An iroh bridge has no token.', '--token-file goes with --transport wss.');
}

export function nameInUse(name: string): UserError {
  return new UserError(
    `A bridge named "${name}" is already running.`,
    'Give this one its own with --name <name>, or see `thunderbolt status`.',
  );
}
