export const BRIDGE_NAME_RULE = 'Use up to 32 letters, digits, "-" and "_".';

/** Names become file names, which some systems compare without case, so they are kept in lower case. */
export function tryParseBridgeName(text: string): string | undefined {
  const name = text.trim().toLowerCase();
  return /^[a-z0-9][\w-]{0,31}$/.test(name) ? name : undefined;
}
