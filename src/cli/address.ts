import { UserError } from '../base/errors.ts';
import { readAddresses, type SavedAddress } from '../state/addresses.ts';
import { tryParseBridgeName } from '../tickets/bridge-name.ts';
import { shortId, tidyPasted } from '../tickets/node-id.ts';
import type { PeerAddress } from '../tickets/ticket.ts';

/** `text` is the address without what pasting added to it. */
export type Address = { text: string } & ({ kind: 'websocket' } | { kind: 'iroh'; peer: PeerAddress });

export function listNames(saved: readonly SavedAddress[]): string {
  return saved.length > 0 ? `The saved names are: ${saved.map(({ name }) => name).join(', ')}.` : 'No name is saved.';
}

function lookUp(name: string): string {
  const saved = readAddresses();
  const found = saved.find((entry) => entry.name === name);
  if (found) return found.address;
  throw new UserError(
    `"${name}" is not a saved name, and is too short for a ticket or a node id.`,
    `${listNames(saved)} \`connect --save <name> <address>\` adds one.`,
  );
}

/** Reads a saved name, or what a bridge printed. A name has at most 32 characters, so it cannot be taken for an id. */
export async function readAddress(given: string): Promise<Address> {
  const name = tryParseBridgeName(given);
  const pasted = name === undefined ? given : lookUp(name);
  const url = pasted.replace(/[\s"'`<>‘’“”]/g, '');
  if (/^wss?:/i.test(url) && URL.canParse(url) && !url.includes('#')) return { kind: 'websocket', text: url };
  if (/^wss?:/i.test(url)) {
    throw new UserError('That is not a WebSocket URL.', 'Use the whole URL that the bridge printed.');
  }
  // The errors for tickets and ids quote the text, which must not happen to a mistyped URL with its token.
  if (/^https?:|token=/i.test(url)) {
    throw new UserError("That is not a bridge's address.", 'A WebSocket URL starts with ws://.');
  }
  const { parsePeer } = await import('../tickets/ticket.ts');
  return { kind: 'iroh', text: tidyPasted(pasted), peer: parsePeer(pasted) };
}

/** Where the address leads, without any token. */
export function describeAddress(address: Address): string {
  return address.kind === 'iroh' ? `bridge ${shortId(address.peer.nodeId)}` : new URL(address.text).origin;
}
