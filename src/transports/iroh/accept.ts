import type { BiStream, Connection, Endpoint, Incoming } from '@number0/iroh';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import type { NodeId } from '../../tickets/node-id.ts';
import type { Arrival, Channel, ListenerEvents, Protocol } from '../channel.ts';
import type { MessageBudget } from '../message-budget.ts';
import { toBuffer } from './bytes.ts';
import { hangUp, IrohChannel } from './channel.ts';
import { DELEGATION_LENGTH, verifyDelegation } from './delegation.ts';
import { bindingProblem, delegatedAlpn } from './endpoint.ts';
import { HandshakeThrottle } from './throttle.ts';

export interface AcceptOptions extends ListenerEvents {
  protocol: Protocol;
  budget: MessageBudget;
  /** A hint that lets a device's handshake go first. It admits nobody. */
  isExpected(nodeId: NodeId): boolean;
}

interface Proven {
  nodeId: NodeId;
  stream?: BiStream;
}

async function readDelegation(connection: Connection, bridge: NodeId): Promise<Proven> {
  const stream = await connection.acceptBi();
  const delegation = await stream.recv.readExact(DELEGATION_LENGTH);
  return { nodeId: verifyDelegation(delegation, connection.remoteId().toString(), bridge), stream };
}

async function prove(connection: Connection, bridge: NodeId, protocol: Protocol): Promise<Proven> {
  if (toBuffer(connection.alpn()).toString() !== delegatedAlpn(protocol)) {
    return { nodeId: connection.remoteId().toString() };
  }
  const proven = await within(limits.handshake.time, readDelegation(connection, bridge)).catch(() => undefined);
  if (proven) return proven;
  if (connection.closeReason()) {
    throw new Error('it left without a word, as a client that wants the other protocol does');
  }
  hangUp(connection, { kind: 'refused', reason: 'no valid delegation' });
  throw new Error('no valid delegation');
}

async function openChannel(
  connection: Connection,
  proven: Proven,
  budget: MessageBudget,
): Promise<Channel | undefined> {
  const stream = proven.stream ?? (await within(limits.handshake.firstByte, connection.acceptBi()).catch(() => {}));
  if (stream) return new IrohChannel(connection, stream, budget);
  hangUp(connection, { kind: 'failed', reason: 'no stream was opened' });
  return undefined;
}

/** Takes up incoming connections until the endpoint closes. */
export async function acceptPeers(endpoint: Endpoint, options: AcceptOptions): Promise<void> {
  const throttle = new HandshakeThrottle();
  const bridge = endpoint.id().toString();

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
      return {
        proof: { kind: 'device', nodeId: proven.nodeId },
        accept: () => {
          throttle.credit(source);
          return openChannel(connection, proven, options.budget);
        },
        refuse: (ending) => hangUp(connection, ending),
      };
    } finally {
      throttle.end();
    }
  }

  for (let incoming = await endpoint.acceptNext(); incoming; incoming = await endpoint.acceptNext()) {
    shakeHands(incoming).then(
      (arrival) => arrival && options.onArrival(arrival),
      (error) => options.onFailedHandshake(bindingProblem(error)),
    );
  }
}
