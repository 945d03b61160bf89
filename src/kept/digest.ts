import { createHash } from 'node:crypto';

/** Recognises a text without holding it. */
export interface Digest {
  length: number;
  hash: string;
}

export function hashOf(text: string): string {
  // UTF-16 keeps half of a surrogate pair, which UTF-8 would replace.
  return createHash('sha256').update(text, 'utf16le').digest('hex').slice(0, 32);
}

export const digestOf = (text: string): Digest => ({ length: text.length, hash: hashOf(text) });

export function isAt(text: string, position: number, { length, hash }: Digest): boolean {
  return position + length <= text.length && hashOf(text.slice(position, position + length)) === hash;
}
