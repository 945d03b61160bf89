import type { Refusal } from '../allowlist/refusal.ts';
import { limits } from '../base/limits.ts';
import type { Fault, Message } from '../messages/reader.ts';
import type { Ending, Proof } from '../transports/channel.ts';
import type { Role } from './forwarding.ts';

export interface SessionInfo {
  /** Counts from 1 in each run of a bridge. */
  number: number;
  proof: Proof;
  label: string | undefined;
  startedAt: number;
}

export interface FaultEvent {
  type: 'fault';
  from: Role;
  fault: Fault;
  /** Longer than the log shows, so that a secret is masked before it can be cut in two. */
  excerpt: string;
  pid: number | undefined;
}

export type BridgeEvent =
  | { type: 'connected'; session: SessionInfo; pid: number | undefined }
  | { type: 'disconnected'; session: SessionInfo; pid: number | undefined; ending: Ending; wasRevoked: boolean }
  | { type: 'refused'; proof: Proof; refusal: Refusal | 'busy' }
  | { type: 'tool'; session: SessionInfo; tool: string }
  | FaultEvent
  | { type: 'stderr'; pid: number | undefined; line: string }
  | { type: 'spare-died'; pid: number | undefined; description: string };

export function faultEvent(from: Role, fault: Fault, { bytes }: Message, pid?: number): FaultEvent {
  return { type: 'fault', from, fault, excerpt: bytes.toString('utf8', 0, 2 * limits.message.excerpt), pid };
}
