import type { PairingEvent } from '../allowlist/pairing.ts';
import type { TrustEvent } from '../allowlist/trust.ts';
import type { Fault, Message } from '../messages/reader.ts';
import type { NodeId } from '../tickets/node-id.ts';
import type { Ending, Link } from '../transports/channel.ts';
import type { Role } from './session.ts';

export interface SessionInfo {
  /** Counts from 1 in each run of a bridge. */
  number: number;
  nodeId: NodeId | undefined;
  label: string | undefined;
  pid: number | undefined;
  startedAt: number;
}

export interface SessionStatus extends SessionInfo, Link {
  bytesIn: number;
  bytesOut: number;
}

export type BridgeEvent =
  | TrustEvent
  | PairingEvent
  | { type: 'notice'; notice: string }
  | { type: 'tool'; session: SessionInfo; tool: string }
  | { type: 'connected'; session: SessionInfo }
  | { type: 'disconnected'; session: SessionInfo; ending: Ending; wasRevoked: boolean }
  | { type: 'refused'; nodeId: NodeId | undefined; reason: string }
  | { type: 'fault'; pid: number | undefined; from: Role; fault: Fault; message: Message }
  | { type: 'stderr'; pid: number | undefined; line: string }
  | { type: 'spare-died'; pid: number | undefined; description: string };
