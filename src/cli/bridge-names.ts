import { UserError } from '../base/errors.ts';
import { identityNames } from '../tickets/identity.ts';

const DEFAULT_NAMES = ['acp', 'mcp'];

/** The default bridges, and those that have run here or were given an identity ahead of that. */
export function knownBridgeNames(): string[] {
  return [...new Set([...DEFAULT_NAMES, ...identityNames()])];
}

/** Using a name makes a key for it, so a mistyped one would give a ticket that no bridge ever answers. */
export function requireKnownBridge(name: string): void {
  const known = knownBridgeNames();
  if (known.includes(name)) return;
  throw new UserError(
    `No iroh bridge named "${name}" has run here. The names are: ${known.join(', ')}.`,
    'For a bridge that you will start later, add --create.',
  );
}
