import { UserError } from '../base/errors.ts';
import { truncate } from '../base/text.ts';

/** A device's public key as 64 lower-case hex digits: the one spelling used inside the program and on disk. */
export type NodeId = string;

const BASE32 = 'abcdefghijklmnopqrstuvwxyz234567';

/** Undoes what chat apps, terminals and fingers do to a pasted id or ticket. */
export function tidyPasted(text: string): string {
  return text
    .replace(/[\s\u00ad\u200b-\u200f\u2060"'`‘’‚“”„«»<>\\]/g, '')
    .replace(/[=.,;]+$/, '')
    .toLowerCase();
}

/** The spelling that the app's form accepts. */
export function toBase32(id: NodeId): string {
  const bits = BigInt(`0x${id}`) << 4n;
  return bits
    .toString(32)
    .padStart(52, '0')
    .replace(/./g, (digit) => BASE32.charAt(Number.parseInt(digit, 32)));
}

function fromBase32(text: string): NodeId {
  const bits = [...text].reduce((sum, letter) => (sum << 5n) | BigInt(BASE32.indexOf(letter)), 0n);
  return (bits >> 4n).toString(16).padStart(64, '0');
}

export function tryParseNodeId(pasted: string): NodeId | undefined {
  const text = tidyPasted(pasted);
  if (/^[0-9a-f]{64}$/.test(text)) return text;
  // The last letter holds one bit of the key and four zero bits.
  return /^[a-z2-7]{51}[aq]$/.test(text) ? fromBase32(text) : undefined;
}

export function notANodeId(pasted: string): UserError {
  const text = tidyPasted(pasted);
  return new UserError(
    `"${truncate(text, 70)}" is not a node id: that takes 64 hex digits or 52 base32 letters, and this has ${text.length} characters.`,
    'Copy it whole from the app, or from `thunderbolt iroh id` on that device.',
  );
}

/** Whether the id starts with the text, in either spelling. */
export function hasPrefix(id: NodeId, tidyPrefix: string): boolean {
  return id.startsWith(tidyPrefix) || toBase32(id).startsWith(tidyPrefix);
}

export function shortId(id: NodeId): string {
  return id.slice(0, 10);
}
