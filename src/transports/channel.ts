import type { Envelope } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import type { NodeId } from '../tickets/node-id.ts';

export type Protocol = 'mcp' | 'acp';

export interface Ending {
  kind: 'done' | 'failed' | 'refused' | 'busy' | 'shutdown' | 'lost';
  reason: string;
}

export const BUSY: Ending = { kind: 'busy', reason: 'too many sessions' };
export const SHUTDOWN: Ending = { kind: 'shutdown', reason: 'the bridge is stopping' };

export interface NetworkPath {
  /** `suspended`: the session waits for a new connection. */
  path: 'direct' | 'relayed' | 'local' | 'suspended';
  rttMs: number | undefined;
}

/** One side of a session, whatever carries it. */
export interface Channel {
  /** Whole messages, as many at a time as have arrived. Ends when the other side stops sending; never throws. */
  readonly messages: AsyncIterable<Message[]>;
  /** Settles when the other side is gone. */
  readonly ended: Promise<Ending>;
  /** Settles when there is room for more; never rejects. */
  send(messages: readonly Message[]): Promise<void>;
  /** Delivers what was sent, unless or until `giveUp` aborts, then hangs up. */
  close(ending: Ending, giveUp: AbortSignal): Promise<void>;
  /** For a server that can ask again later: the client will answer none of its requests. */
  takeBackQuestions?(): void;
  /** For a server that has its own way to tell a client why a request was not passed on. Says whether it did. */
  refuseFaulty?(request: Envelope, problem: string): boolean;
  /** For channels over a network. */
  networkPath?(): NetworkPath;
  /** A number that grows for as long as delivery is worth waiting for. It tells a slow reader from a stalled one. */
  progress?(): number;
}

/** What a client's handshake proved: that it holds a device's key, or the bridge's token. */
export type Proof = { kind: 'device'; nodeId: NodeId } | { kind: 'token' };

export function nodeIdOf(proof: Proof | undefined): NodeId | undefined {
  return proof?.kind === 'device' ? proof.nodeId : undefined;
}

/** A client whose handshake is done, and of which nothing has been read. */
export interface Arrival {
  readonly proof: Proof;
  /** `undefined` if the client leaves, or never speaks. */
  accept(): Promise<Channel | undefined>;
  refuse(ending: Ending): void;
}

export interface ListenerEvents {
  onArrival(arrival: Arrival): void;
  /** A handshake failed or was turned away. Strangers cause these, so they can come in floods. */
  onFailedHandshake(problem: string): void;
}
