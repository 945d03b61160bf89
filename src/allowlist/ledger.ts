import type { DeviceList } from '../account/backend.ts';
import { readJson, writeJson } from '../state/json-file.ts';
import { statePath } from '../state/paths.ts';
import type { NodeId } from '../tickets/node-id.ts';

// The backend never says "revoked": a device just stops being listed. So the devices that each account has listed
// are remembered, across restarts and for all bridges.

interface AccountRecord {
  /** Hashes of the credentials that it was seen under. The backend does not name the account. */
  keys: string[];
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
const KEPT_KEYS = 10;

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

/**
 * The account that a new credential belongs to, if it is one seen before. Its first list comes before any bridge has
 * registered under it, so a bridge of ours in that list shows that we have been there. One other device in common is
 * not enough, since it can have moved.
 */
async function recogniseAccount({ accounts }: Ledger, { nodeIds }: DeviceList): Promise<AccountRecord | undefined> {
  const own = await (await import('../tickets/identity.ts')).ownNodeIds();
  const shared = ({ devices }: AccountRecord): NodeId[] => Object.keys(devices).filter((id) => nodeIds.has(id));
  const alike = accounts.filter(
    (account) => shared(account).length > 1 || shared(account).some((id) => own.includes(id)),
  );
  // Our bridges register with every account, so between several only the other devices can tell.
  const isTelling = (id: NodeId): boolean =>
    !own.includes(id) && alike.filter(({ devices }) => id in devices).length === 1;
  const certain = alike.length > 1 ? alike.filter((account) => shared(account).some(isTelling)) : alike;
  return certain.length === 1 ? certain[0] : undefined;
}

/** The devices that the list shows to be revoked, and the ledger to store if it has changed. */
export async function compareWithLedger(list: DeviceList): Promise<{ gone: NodeId[]; updated: Ledger | undefined }> {
  const { createHash } = await import('node:crypto');
  const key = createHash('sha256').update(`${list.credential.backend} ${list.credential.token}`).digest('hex');
  const ledger = readLedger();
  const known = ledger.accounts.find(({ keys }) => keys.includes(key));
  const account = known ?? (await recogniseAccount(ledger, list));
  const devices = { ...account?.devices };
  // Another bridge may have seen a device that enrolled after this list was asked for.
  const isNewerThanList = (firstSeen: number): boolean => firstSeen > list.requestedAt && firstSeen <= Date.now();
  const gone = Object.entries(devices).flatMap(([id, firstSeen]) =>
    list.nodeIds.has(id) || isNewerThanList(firstSeen) ? [] : id,
  );
  const added = [...list.nodeIds].filter((id) => !(id in devices));
  if (known && gone.length + added.length === 0) return { gone, updated: undefined };

  for (const id of gone) delete devices[id];
  for (const id of added) devices[id] = Date.now();
  const updated: Ledger = {
    accounts: [
      { keys: known?.keys ?? [key, ...(account?.keys ?? [])].slice(0, KEPT_KEYS), devices },
      ...ledger.accounts.filter((other) => other !== account),
    ].slice(0, KEPT_ACCOUNTS),
    revoked: [...gone, ...ledger.revoked.filter((id) => !list.nodeIds.has(id))].slice(0, KEPT_REVOCATIONS),
  };
  return { gone, updated };
}
