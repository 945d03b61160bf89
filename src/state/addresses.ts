import { UserError } from '../base/errors.ts';
import { readJson, writeJson } from './json-file.ts';
import { withLock } from './lock.ts';
import { statePath } from './paths.ts';

/** A bridge's address under a name. A WebSocket URL holds its token, so `address` is never shown. */
export interface SavedAddress {
  name: string;
  protocol: string;
  address: string;
}

const REMEDY = 'Correct it, or delete it and save the addresses again.';
const addressesPath = (): string => statePath('addresses.json');

function isWhole(entry: Partial<SavedAddress> | null): boolean {
  return [entry?.name, entry?.protocol, entry?.address].every((value) => typeof value === 'string');
}

export function readAddresses(): SavedAddress[] {
  const { addresses } = readJson(addressesPath(), { addresses: [] as SavedAddress[] }, REMEDY);
  if (!addresses.every(isWhole)) throw new UserError(`${addressesPath()} is damaged.`, REMEDY);
  return addresses;
}

/** Stores what `change` makes of the list, and returns the list as it was. */
export function changeAddresses(change: (addresses: SavedAddress[]) => SavedAddress[]): Promise<SavedAddress[]> {
  return withLock('addresses', async () => {
    const before = readAddresses();
    await writeJson(addressesPath(), { addresses: change(before) });
    return before;
  });
}
