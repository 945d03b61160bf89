import { UserError } from '../base/errors.ts';
import { truncate } from '../base/text.ts';
import { readText, writePrivate } from '../state/files.ts';
import { withLock } from '../state/lock.ts';
import { statePath } from '../state/paths.ts';
import { hasPrefix, type NodeId, shortId, tidyPasted, tryParseNodeId } from '../tickets/node-id.ts';
import { formatGrant, type Grant, grantsOf, isExpired, type Line, parseAllowlist, parseLine } from './format.ts';

export const allowlistPath = (): string => statePath('iroh', 'allowlist');

export function readAllowlist(): Line[] {
  return parseAllowlist(readText(allowlistPath()) ?? '');
}

function writeAllowlist(lines: readonly Line[]): Promise<void> {
  return writePrivate(allowlistPath(), lines.map(({ text }) => `${text}\n`).join(''));
}

/** Stores the grant in place of the device's earlier ones, and returns it as stored. */
export function allowDevice(wanted: Grant): Promise<Grant> {
  return withLock('allowlist', async () => {
    const lines = readAllowlist();
    const earlier = lines.find(({ grant }) => grant?.nodeId === wanted.nodeId);
    const before = earlier?.grant;
    // Naming a device must not widen what it may do.
    const onlyRelabels = wanted.label !== undefined && !wanted.only && wanted.expires === undefined;
    const kept = onlyRelabels && before && !isExpired(before) ? before : wanted;
    const grant: Grant = { ...kept, label: wanted.label ?? before?.label };
    const line = parseLine([formatGrant(grant), earlier?.comment].filter(Boolean).join(' '));
    const others = lines.filter((each) => each === earlier || each.grant?.nodeId !== wanted.nodeId);
    await writeAllowlist(earlier ? others.map((each) => (each === earlier ? line : each)) : [...others, line]);
    return grant;
  });
}

const comparable = (label: string): string => label.normalize().trim().toLowerCase();
const SHORTEST_PREFIX = 4;

/** The one device that an id, a label or the start of an id names. */
export function findDevice(grants: readonly Grant[], name: string): Grant {
  const nodeId = tryParseNodeId(name);
  const prefix = tidyPasted(name);
  const labelled = nodeId ? [] : grants.filter(({ label }) => label && comparable(label) === comparable(name));
  const matching = labelled.length > 0 ? labelled : grants.filter((grant) => hasPrefix(grant.nodeId, nodeId ?? prefix));
  const ids = new Set<NodeId>(matching.map((grant) => grant.nodeId));
  const shown = `"${truncate(name, 70)}"`;
  if (labelled.length === 0 && prefix.length < SHORTEST_PREFIX) {
    throw new UserError(
      `No device is labelled ${shown}.`,
      `Give a label, or ${SHORTEST_PREFIX} or more characters of an id.`,
    );
  }
  if (ids.size > 1) {
    const some = [...ids].slice(0, 5).map(shortId).join(', ');
    throw new UserError(`${shown} matches ${ids.size} devices (${some}).`, 'Give more of the id.');
  }
  if (!matching[0]) throw new UserError(`No device matches ${shown}.`, '`thunderbolt iroh list` shows them.');
  return matching[0];
}

export function revokeDevice(name: string): Promise<Grant> {
  return withLock('allowlist', async () => {
    const lines = readAllowlist();
    const revoked = findDevice(grantsOf(lines), name);
    await writeAllowlist(lines.filter(({ grant }) => grant?.nodeId !== revoked.nodeId));
    return revoked;
  });
}
