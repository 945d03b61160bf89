import type { BiStream, Connection, Endpoint, Incoming } from '@number0/iroh';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import type { NodeId } from '../../tickets/node-id.ts';
import type { Arrival, Channel, ListenerEvents, Protocol } from '../channel.ts';
import type { MessageBudget } from '../message-budget.ts';
import { HELLO_LENGTH, type Hello, parseHello } from '../resumable/hello.ts';
import type { Link } from '../resumable/link.ts';
import { ResumableSessions } from '../resumable/sessions.ts';
import { toBuffer } from './bytes.ts';
import { IrohChannel } from './channel.ts';
import { hangUp } from './connection.ts';
import { DELEGATION_LENGTH, verifyDelegation } from './delegation.ts';
import { bindingProblem, plainAlpn, resumableAlpn } from './endpoint.ts';
import { dropConnection, irohLink, wasDropped } from './link.ts';
import { HandshakeThrottle } from './throttle.ts';

export interface AcceptOptions extends ListenerEvents {
  protocol: Protocol;
  budget: MessageBudget;
  /** A hint that lets a device's handshake go first. It admits nobody. */
  isExpected(nodeId: NodeId): boolean;
  onPause(nodeId: NodeId, isPaused: boolean): void;
}

/** A dialer that resumes cancels the attempts that it no longer needs, and those are no failures. */
const WITHDRAWN = /^aborted by peer: .* closed during the handshake/;

/** A connection whose device is known, by the ALPN that it came with. */
type Proven = { connection: Connection; nodeId: NodeId } & (
  | { kind: 'plain' }
  | { kind: 'delegated'; stream: BiStream }
  | { kind: 'resumable'; hello: Hello; link: Link }
);

async function readOpening(connection: Connection, bridge: NodeId, isResumable: boolean): Promise<Proven> {
  const stream = await connection.acceptBi();
  const delegation = await stream.recv.readExact(DELEGATION_LENGTH);
  const nodeId = verifyDelegation(delegation, connection.remoteId().toString(), bridge);
  if (!isResumable) return { kind: 'delegated', connection, nodeId, stream };
  const hello = parseHello(toBuffer(await stream.recv.readExact(HELLO_LENGTH)));
  const link = irohLink(connection, stream, await connection.acceptBi());
  return { kind: 'resumable', connection, nodeId, hello, link };
}

/** `undefined` for a dialer that withdrew this connection because another of its attempts got through first. */
async function prove(connection: Connection, bridge: NodeId, protocol: Protocol): Promise<Proven | undefined> {
  const alpn = toBuffer(connection.alpn()).toString();
  if (alpn === plainAlpn(protocol)) return { kind: 'plain', connection, nodeId: connection.remoteId().toString() };
  const isResumable = alpn === resumableAlpn(protocol);
  const opening = readOpening(connection, bridge, isResumable).catch(() => 'invalid' as const);
  const proven = await within(limits.handshake.time, opening);
  if (proven && proven !== 'invalid') return proven;
  const closeReason = connection.closeReason();
  if (closeReason && wasDropped(closeReason)) return undefined;
  if (closeReason) throw new Error('it left without a word, as a client that wants the other protocol does');
  // A dialer takes a refusal as the end of its session, and a late opening may only mean that its path is down again.
  if (isResumable && proven !== 'invalid') dropConnection(connection);
  else hangUp(connection, { kind: 'refused', reason: 'no valid delegation' });
  throw new Error('no valid delegation');
}

async function acceptPlain(connection: Connection, budget: MessageBudget): Promise<Channel | undefined> {
  const stream = await within(limits.handshake.firstByte, connection.acceptBi()).catch(() => {});
  if (stream) return new IrohChannel(connection, stream, budget);
  hangUp(connection, { kind: 'failed', reason: 'no stream was opened' });
  return undefined;
}

/** Takes up incoming connections until the endpoint closes. */
export async function acceptPeers(endpoint: Endpoint, options: AcceptOptions): Promise<void> {
  const throttle = new HandshakeThrottle();
  const bridge = endpoint.id().toString();
  const resumable = new ResumableSessions(options.budget, options.onPause);

  async function openChannel(proven: Proven): Promise<Channel | undefined> {
    if (proven.kind === 'plain') return acceptPlain(proven.connection, options.budget);
    if (proven.kind === 'delegated') return new IrohChannel(proven.connection, proven.stream, options.budget);
    return resumable.accept(proven.nodeId, proven.hello, proven.link);
  }

  function toArrival(proven: Proven, source: string): Arrival {
    let channel: Channel | undefined;
    return {
      proof: { kind: 'device', nodeId: proven.nodeId },
      accept: async () => {
        throttle.credit(source);
        channel = await openChannel(proven);
        return channel;
      },
      // A resumable channel would outlive its connection, so it is the channel that must be closed.
      refuse: (ending) =>
        void (channel ? channel.close(ending, AbortSignal.abort()) : hangUp(proven.connection, ending)),
    };
  }

  async function shakeHands(incoming: Incoming): Promise<Arrival | undefined> {
    const { kind, addr = kind, endpointId } = await incoming.remoteAddr();
    const source = endpointId ?? addr;
    // A sender with a forged address never sees the retry, so it cannot use up the handshakes in progress.
    if (throttle.isCrowded && kind === 'ip' && !(await incoming.remoteAddrValidated())) {
      return void (await incoming.retry());
    }
    if (!throttle.begin(source, endpointId !== undefined && options.isExpected(endpointId))) {
      // Unlike a refusal, silence makes an honest peer try again by itself.
      await incoming.ignore();
      throw new Error('too many handshakes');
    }
    try {
      const connection = await (await incoming.accept()).connect();
      const proven = await prove(connection, bridge, options.protocol);
      return proven && toArrival(proven, source);
    } finally {
      throttle.end();
    }
  }

  for (let incoming = await endpoint.acceptNext(); incoming; incoming = await endpoint.acceptNext()) {
    shakeHands(incoming).then(
      (arrival) => arrival && options.onArrival(arrival),
      (error) => WITHDRAWN.test(bindingProblem(error)) || options.onFailedHandshake(bindingProblem(error)),
    );
  }
}
