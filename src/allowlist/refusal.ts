/** Each reason to keep a device out, and the words in which the device is told. */
const WORDS = {
  unknown: 'not allowed',
  removed: 'no longer allowed',
  'other-bridges-only': 'not allowed on this bridge',
  expired: 'access expired',
  revoked: 'revoked',
  'list-unreadable': 'the host cannot read its list of devices',
} as const;

export type Refusal = keyof typeof WORDS;

export type Verdict = { allowed: true; label: string | undefined } | { allowed: false; refusal: Refusal };

export function describeRefusal(refusal: Refusal): string {
  return WORDS[refusal];
}

/** For the device's side, which has only the words. */
export function parseRefusal(words: string): Refusal | undefined {
  return (Object.keys(WORDS) as Refusal[]).find((refusal) => WORDS[refusal] === words);
}

export function isUnknown(verdict: Verdict): boolean {
  return !verdict.allowed && verdict.refusal === 'unknown';
}
