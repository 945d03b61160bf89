import { readCredential } from '../../account/credential.ts';
import { describeProblems, type Grant, grantsOf } from '../../allowlist/format.ts';
import { accountDevices, readLedger } from '../../allowlist/ledger.ts';
import { allowlist, revokedList } from '../../allowlist/list-file.ts';
import { UserError } from '../../base/errors.ts';
import { orUserError } from '../../base/or-user-error.ts';
import { identityNames, loadIdentity } from '../../tickets/identity.ts';
import type { NodeId } from '../../tickets/node-id.ts';
import { describeExpiry, describeScope, grantToJson } from '../grants.ts';
import { note, print, printJson, table } from '../terminal.ts';

/** As the backend last listed them, less those that the owner has decided on. */
async function admittedByAccount(byHand: readonly NodeId[]): Promise<NodeId[]> {
  const ledger = readLedger();
  if (ledger.accounts.length === 0) return [];
  const credential = await orUserError(readCredential);
  if (credential instanceof UserError) note(`warning: ${credential.message}`);
  if (!credential || credential instanceof UserError) return [];
  const decided = new Set([...byHand, ...grantsOf(revokedList.read()).map(({ nodeId }) => nodeId)]);
  return accountDevices({ ...ledger, accounts: ledger.accounts.slice(0, 1) }).filter((nodeId) => !decided.has(nodeId));
}

/** The names of this machine's bridges, which an account lists among its devices. */
async function ownBridges(): Promise<Map<NodeId, string>> {
  const names = new Map<NodeId, string>();
  for (const name of identityNames()) {
    const identity = await orUserError(() => loadIdentity(name));
    if (identity instanceof UserError) note(`warning: ${identity.message}`);
    else names.set(identity.nodeId, name);
  }
  return names;
}

export async function irohList({ json }: { json?: boolean }): Promise<void> {
  const lines = allowlist.read();
  for (const problem of describeProblems(lines)) note(`warning: ${allowlist.path}: ${problem}`);
  const grants = grantsOf(lines);
  const ofAccount = await admittedByAccount(grants.map(({ nodeId }) => nodeId));
  const own = await ownBridges();
  const devices = [
    ...grants.map((grant) => ({ grant, account: undefined })),
    ...ofAccount.map((nodeId) => ({ grant: { nodeId } as Grant, account: true })),
  ].map((device) => ({ ...device, ownBridge: own.get(device.grant.nodeId) }));
  if (json) return printJson(devices.map(({ grant, ...rest }) => ({ ...grantToJson(grant), ...rest })));

  const rows = devices.map(({ grant, account, ownBridge }) => [
    grant.nodeId,
    [grant.label, ownBridge && `(this machine's bridge "${ownBridge}")`].filter(Boolean).join(' '),
    describeScope(grant),
    account ? 'through your account' : describeExpiry(grant),
  ]);
  if (rows.length > 0) print(table(['NODE ID', 'LABEL', 'BRIDGES', 'ACCESS'], rows));
  if (devices.every(({ ownBridge }) => ownBridge)) {
    print(`No ${rows.length > 0 ? 'other ' : ''}device is allowed. Add one with \`thunderbolt iroh allow <node-id>\`.`);
  }
}
