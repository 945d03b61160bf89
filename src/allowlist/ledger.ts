import type { DeviceList } from '../account/backend.ts';
import { readJson, writeJson } from '../state/json-file.ts';
import { statePath } from '../state/paths.ts';
import type { NodeId } from '../tickets/node-id.ts';

// The backend never says "revoked": a device just stops being listed. So the devices that each account has listed
// are remembered, across restarts and for all bridges.

interface AccountRecord {
  /** A hash of the credential. The backend does not name the account. */
  key: string;
  /** When each device was first seen. */
  devices: Record<NodeId, number>;
}

export interface Ledger {
  /** The most recently changed first. */
  accounts: AccountRecord[];
  revoked: NodeId[];
}

const KEPT_ACCOUNTS = 20;
const KEPT_REVOCATIONS = 1000;
/** One device in common can have moved between accounts. Two mean a new sign-in to the same one. */
const SAME_ACCOUNT = 2;

const ledgerPath = (): string => statePath('iroh', 'accounts.json');

export function readLedger(): Ledger {
  return readJson<Ledger>(
    ledgerPath(),
    { accounts: [], revoked: [] },
    'Delete it, then check `thunderbolt iroh list`.',
  );
}

export function writeLedger(ledger: Ledger): Promise<void> {
  return writeJson(ledgerPath(), ledger);
}

export function accountDevices({ accounts }: Ledger): NodeId[] {
  return accounts.flatMap(({ devices }) => Object.keys(devices));
}

function findAccount({ accounts }: Ledger, key: string, { nodeIds }: DeviceList): AccountRecord | undefined {
  const shared = ({ devices }: AccountRecord): number => Object.keys(devices).filter((id) => nodeIds.has(id)).length;
  const alike = accounts.filter((account) => shared(account) >= SAME_ACCOUNT).sort((a, b) => shared(b) - shared(a));
  return accounts.find((account) => account.key === key) ?? alike[0];
}

/** The devices that the list shows to be revoked, and the ledger to store if it has changed. */
export async function compareWithLedger(list: DeviceList): Promise<{ gone: NodeId[]; updated: Ledger | undefined }> {
  const { createHash } = await import('node:crypto');
  const key = createHash('sha256').update(`${list.credential.backend} ${list.credential.token}`).digest('hex');
  const ledger = readLedger();
  const account = findAccount(ledger, key, list);
  const devices = { ...account?.devices };
  // Another bridge may have seen a device that enrolled after this list was asked for.
  const isNewerThanList = (firstSeen: number): boolean => firstSeen > list.requestedAt && firstSeen <= Date.now();
  const gone = Object.entries(devices).flatMap(([id, firstSeen]) =>
    list.nodeIds.has(id) || isNewerThanList(firstSeen) ? [] : id,
  );
  const added = [...list.nodeIds].filter((id) => !(id in devices));
  if (account?.key === key && gone.length + added.length === 0) return { gone, updated: undefined };

  for (const id of gone) delete devices[id];
  for (const id of added) devices[id] = Date.now();
  const updated: Ledger = {
    accounts: [{ key, devices }, ...ledger.accounts.filter((other) => other !== account)].slice(0, KEPT_ACCOUNTS),
    revoked: [...gone, ...ledger.revoked.filter((id) => !list.nodeIds.has(id))].slice(0, KEPT_REVOCATIONS),
  };
  return { gone, updated };
}
