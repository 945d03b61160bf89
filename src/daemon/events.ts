import type { PairingEvent } from '../allowlist/pairing.ts';
import type { TrustEvent } from '../allowlist/trust.ts';
import type { BridgeEvent } from '../bridge/events.ts';
import type { KeptEvent } from '../kept/events.ts';
import type { HostAddress } from '../transports/iroh/host.ts';
import type { BridgeInfo } from './control.ts';

export type Address = { transport: 'wss'; port: number; token: string } | ({ transport: 'iroh' } & HostAddress);

/** All that a running bridge tells whoever started it. */
export type DaemonEvent =
  | Exclude<BridgeEvent, { type: 'refused' }>
  | (Extract<BridgeEvent, { type: 'refused' }> & { whyNotOnAccount?: string | undefined })
  | KeptEvent
  | TrustEvent
  | PairingEvent
  | { type: 'ready'; info: BridgeInfo; address: Address }
  /** The first relay has answered, after a ticket without it was given out. */
  | { type: 'online'; info: BridgeInfo; address: HostAddress }
  | { type: 'relay'; isOnline: boolean }
  | { type: 'failed-handshake'; problem: string }
  | { type: 'notice'; notice: string };

export type Report = (event: DaemonEvent) => void;
