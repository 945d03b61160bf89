import type { DeviceList } from '../account/backend.ts';
import { withLock } from '../state/lock.ts';
import { type NodeId, tryParseNodeId } from '../tickets/node-id.ts';
import { findDevice } from './find-device.ts';
import { formatGrant, type Grant, grantsOf, parseLine } from './format.ts';
import { accountDevices, compareWithLedger, readLedger, writeLedger } from './ledger.ts';
import { allowlist, revokedList } from './list-file.ts';

// Each change writes its files in the order in which a crash between them leaves nothing forgotten.

const LOCK = 'allowlist';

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

/** Stores the grant in place of the device's earlier ones, and returns it as stored. */
export function allowDevice(wanted: GrantRequest): Promise<Grant> {
  return withLock(LOCK, async () => {
    const lines = allowlist.read();
    const earlier = lines.find(({ grant }) => grant?.nodeId === wanted.nodeId);
    const grant = merge(
      earlier?.grant ?? grantsOf(revokedList.read()).find(({ nodeId }) => nodeId === wanted.nodeId),
      wanted,
    );
    const line = parseLine([formatGrant(grant), earlier?.comment].filter(Boolean).join(' '));
    const others = lines.filter((each) => each === earlier || each.grant?.nodeId !== wanted.nodeId);
    await allowlist.write(earlier ? others.map((each) => (each === earlier ? line : each)) : [...others, line]);
    await revokedList.remove([grant.nodeId]);
    return grant;
  });
}

/** A whole id is shut out even if it is unknown here, since the account may come to list it. */
export function revokeDevice(name: string): Promise<{ grant: Grant; wasKnown: boolean }> {
  return withLock(LOCK, async () => {
    const known = [...grantsOf(allowlist.read()), ...accountDevices(readLedger()).map((nodeId) => ({ nodeId }))];
    const nodeId = tryParseNodeId(name) ?? findDevice(known, name).nodeId;
    const grant: Grant | undefined = known.find((each) => each.nodeId === nodeId);
    const others = revokedList.read().filter((line) => line.grant?.nodeId !== nodeId);
    // With its restriction, so that letting it back does not give it more than it had.
    await revokedList.write([...others, parseLine(formatGrant({ nodeId, label: grant?.label, only: grant?.only }))]);
    await allowlist.remove([nodeId]);
    return { grant: grant ?? { nodeId }, wasKnown: grant !== undefined };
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
