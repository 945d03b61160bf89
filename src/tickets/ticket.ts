import type { EndpointAddr } from '@number0/iroh';
import { UserError } from '../base/errors.ts';
import { iroh } from './binding.ts';
import { type NodeId, notANodeId, tidyPasted, tryParseNodeId } from './node-id.ts';

/** What a ticket holds. A bare node id is an address with nothing else in it. */
export interface PeerAddress {
  nodeId: NodeId;
  relayUrl: string | undefined;
  directAddresses: string[];
}

export function fromEndpointAddr(address: EndpointAddr): PeerAddress {
  return {
    nodeId: address.id().toString(),
    relayUrl: address.relayUrl() ?? undefined,
    directAddresses: address.directAddresses(),
  };
}

export function toEndpointAddr({ nodeId, relayUrl, directAddresses }: PeerAddress): EndpointAddr {
  const { EndpointAddr, EndpointId } = iroh();
  try {
    return new EndpointAddr(EndpointId.fromString(nodeId), relayUrl, directAddresses);
  } catch {
    throw new UserError(`${nodeId} is not a valid public key.`, 'Check it for a typing error.');
  }
}

export function formatTicket(address: PeerAddress): string {
  return iroh().EndpointTicket.fromAddr(toEndpointAddr(address)).toString();
}

export function isTicket(pasted: string): boolean {
  return /^endpoint[a-z2-7]{52,}$/.test(tidyPasted(pasted));
}

/** Reads a pasted ticket or node id. */
export function parsePeer(pasted: string): PeerAddress {
  const nodeId = tryParseNodeId(pasted);
  if (nodeId) return { nodeId, relayUrl: undefined, directAddresses: [] };
  const text = tidyPasted(pasted);
  if (!text.startsWith('endpoint')) throw notANodeId(pasted);
  const { EndpointTicket } = iroh();
  try {
    return fromEndpointAddr(EndpointTicket.fromString(text).endpointAddr());
  } catch {
    throw new UserError('That ticket is cut short or mistyped.', 'Copy it again; `thunderbolt iroh pair` prints it.');
  }
}
