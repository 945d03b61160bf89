import type { Connection, Endpoint } from '@number0/iroh';
import { errorMessage, UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import type { Identity } from '../../tickets/identity.ts';
import { shortId } from '../../tickets/node-id.ts';
import { type PeerAddress, toEndpointAddr } from '../../tickets/ticket.ts';
import type { Channel, Protocol } from '../channel.ts';
import { MessageBudget } from '../message-budget.ts';
import { textToNumbers } from './bytes.ts';
import { IrohChannel } from './channel.ts';
import { openStream } from './connection.ts';
import { signDelegation } from './delegation.ts';
import {
  bindEndpoint,
  bindingProblem,
  closeEndpoint,
  delegatedAlpn,
  plainAlpn,
  type Relay,
  resumableAlpn,
} from './endpoint.ts';
import { openStreams, RedialingChannel } from './redial.ts';

export interface DialOptions {
  protocol: Protocol;
  peer: PeerAddress;
  device: Identity;
  relay: Relay;
  maxMessage: number;
  /** Called before the device's own key is bound at a relay, to throw if a bridge is using it. */
  beforeBindingDevice(): Promise<void>;
  /** With this, the session outlives its connection if the bridge can do that, and each pause is reported. */
  onPause?: ((isPaused: boolean) => void) | undefined;
}

const UNKNOWN_ALPN = /no_?application_?protocol|support any known protocol|error 120/i;

/** A ticket that names a private relay is dialed through that relay alone. */
function chooseRelay(relay: Relay, { relayUrl }: PeerAddress): Relay {
  const named = relay === 'n0' && relayUrl ? new URL(relayUrl) : undefined;
  return named && !/\.(?:iroh\.link|iroh\.network)\.?$/.test(named.hostname) ? named : relay;
}

function withUsableRelay(peer: PeerAddress, relay: Relay): PeerAddress {
  if (relay !== 'off') return { ...peer, relayUrl: peer.relayUrl ?? (relay === 'n0' ? undefined : relay.href) };
  if (peer.directAddresses.length > 0) return { ...peer, relayUrl: undefined };
  throw new UserError('With the relay off there is no way to find that bridge.', 'Use its ticket, or name a --relay.');
}

/** `undefined` if the peer answers but does not speak that ALPN. */
async function connect(endpoint: Endpoint, peer: PeerAddress, alpn: string): Promise<Connection | undefined> {
  const address = toEndpointAddr(peer);
  let problem = `no answer in ${limits.handshake.dial / 1000} s`;
  try {
    const connection = await within(limits.handshake.dial, endpoint.connect(address, textToNumbers(alpn)));
    if (connection) return connection;
  } catch (error) {
    if (UNKNOWN_ALPN.test(errorMessage(error))) return undefined;
    problem = bindingProblem(error);
  }
  throw new UserError(
    `Cannot reach bridge ${shortId(peer.nodeId)} (${problem}).`,
    'Check that it is running; `thunderbolt iroh pair` on its host prints the current ticket.',
  );
}

async function open(
  endpoint: Endpoint,
  connection: Connection,
  delegation: number[],
  maxMessage: number,
): Promise<Channel> {
  const stream = await openStream(connection);
  // If this fails the connection has closed, and the channel tells why.
  await stream.send.writeAll(delegation).catch(() => {});
  const channel = new IrohChannel(connection, stream, new MessageBudget(maxMessage));
  return {
    messages: channel.messages,
    ended: channel.ended,
    networkPath: () => channel.networkPath(),
    send: (messages) => channel.send(messages),
    close: (ending, giveUp) => channel.close(ending, giveUp).then(() => closeEndpoint(endpoint)),
  };
}

export class WrongProtocolError extends UserError {
  constructor(readonly actual: Protocol) {
    super(`That bridge speaks ${actual.toUpperCase()}.`, `Use \`thunderbolt ${actual} connect\`.`);
  }
}

export async function dialIroh(options: DialOptions): Promise<Channel> {
  const { protocol, device, maxMessage, onPause } = options;
  const other = protocol === 'mcp' ? 'acp' : 'mcp';
  const relay = chooseRelay(options.relay, options.peer);
  const peer = withUsableRelay(options.peer, relay);

  const bind = (): Promise<Endpoint> => bindEndpoint({ relay });
  const delegate = (endpoint: Endpoint): number[] => signDelegation(device, endpoint.id().toString(), peer.nodeId);
  const connectResumable = (endpoint: Endpoint): Promise<Connection | undefined> =>
    connect(endpoint, peer, resumableAlpn(protocol));

  const throwaway = await bind();
  const resumable = onPause && (await connectResumable(throwaway));
  if (resumable) {
    const budget = new MessageBudget(maxMessage);
    const first = await openStreams(throwaway, resumable);
    return new RedialingChannel(first, { budget, bind, connect: connectResumable, delegate, onPause });
  }
  const delegated = await connect(throwaway, peer, delegatedAlpn(protocol));
  if (delegated) return open(throwaway, delegated, delegate(throwaway), maxMessage);
  const speaksOther = await connect(throwaway, peer, delegatedAlpn(other));
  speaksOther?.close(0n, []);
  await closeEndpoint(throwaway);
  if (speaksOther) throw new WrongProtocolError(other);

  // A bridge without delegation has to see the device's own key.
  if (relay !== 'off') await options.beforeBindingDevice();
  const endpoint = await bindEndpoint({ relay, secretKey: device.secretKey });
  const plain = await connect(endpoint, peer, plainAlpn(protocol));
  if (!plain) throw new WrongProtocolError(other);
  return open(endpoint, plain, [], maxMessage);
}
