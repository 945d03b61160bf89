import type { DeviceList } from '../account/backend.ts';
import { withLock } from '../state/lock.ts';
import { type NodeId, tryParseNodeId } from '../tickets/node-id.ts';
import { findDevice } from './find-device.ts';
import { formatGrant, type Grant, grantsOf, type Line, parseLine } from './format.ts';
import { accountDevices, compareWithLedger, readLedger, writeLedger } from './ledger.ts';
import { allowlist, revokedList } from './list-file.ts';

// A change that touches two files writes the new fact first, so that a crash between the two cannot lose it.

const LOCK = 'allowlist';
export const LONGEST_LABEL = 100;

export interface GrantRequest extends Grant {
  /** Lifts an earlier `only`. */
  everywhere?: boolean | undefined;
}

/** What is not mentioned is never widened, except that an allow with no option at all lifts the expiry. */
function merge(before: Grant | undefined, { everywhere, ...wanted }: GrantRequest): Grant {
  const isPlain = wanted.label === undefined && !wanted.only && !everywhere;
  return {
    nodeId: wanted.nodeId,
    label: wanted.label ?? before?.label,
    only: everywhere ? undefined : (wanted.only ?? before?.only),
    expires: wanted.expires ?? (isPlain ? undefined : before?.expires),
  };
}

/** Keeps the comment of the line that it replaces. */
function lineFor(grant: Grant, replaced?: Line): Line {
  return parseLine([formatGrant(grant), replaced?.comment].filter(Boolean).join(' '));
}

/** Stores the grant in place of the device's earlier ones, and returns it as stored. */
export function allowDevice(wanted: GrantRequest): Promise<Grant> {
  return withLock(LOCK, async () => {
    const lines = allowlist.read();
    const earlier = lines.find(({ grant }) => grant?.nodeId === wanted.nodeId);
    const grant = merge(
      earlier?.grant ?? grantsOf(revokedList.read()).find(({ nodeId }) => nodeId === wanted.nodeId),
      wanted,
    );
    const line = lineFor(grant, earlier);
    const others = lines.filter((each) => each === earlier || each.grant?.nodeId !== wanted.nodeId);
    await allowlist.write(earlier ? others.map((each) => (each === earlier ? line : each)) : [...others, line]);
    await revokedList.remove([grant.nodeId]);
    return grant;
  });
}

/** Names a device that is on the allowlist. One that was revoked meanwhile stays out. */
export function labelDevice(nodeId: NodeId, label: string): Promise<void> {
  return withLock(LOCK, () =>
    allowlist.write(
      allowlist.read().map((line) => (line.grant?.nodeId === nodeId ? lineFor({ ...line.grant, label }, line) : line)),
    ),
  );
}

/** The device that a name means. A whole id needs no match, since the account may come to list it. */
export function findRevocable(name: string): { grant: Grant; wasKnown: boolean } {
  const known: Grant[] = [...grantsOf(allowlist.read()), ...accountDevices(readLedger()).map((nodeId) => ({ nodeId }))];
  const nodeId = tryParseNodeId(name) ?? findDevice(known, name).nodeId;
  const grant = known.find((each) => each.nodeId === nodeId);
  return { grant: grant ?? { nodeId }, wasKnown: grant !== undefined };
}

export function revokeDevice(nodeId: NodeId): Promise<void> {
  return withLock(LOCK, async () => {
    const revoked = revokedList.read();
    const earlier = grantsOf([...allowlist.read(), ...revoked]).find((grant) => grant.nodeId === nodeId);
    const others = revoked.filter((line) => line.grant?.nodeId !== nodeId);
    // Its restriction is kept, so that letting it back does not give it more than it had.
    await revokedList.write([...others, lineFor({ nodeId, label: earlier?.label, only: earlier?.only })]);
    await allowlist.remove([nodeId]);
  });
}

/** Takes the devices that were revoked in the app off the allowlist, where only a new `allow` puts them back. */
export function applyDeviceList(list: DeviceList): Promise<NodeId[]> {
  return withLock(LOCK, async () => {
    const { gone, updated } = await compareWithLedger(list);
    await allowlist.remove(gone);
    if (updated) await writeLedger(updated);
    return gone;
  });
}
