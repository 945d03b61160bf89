import { readCredential } from '../../account/credential.ts';
import { describeProblems, grantsOf } from '../../allowlist/format.ts';
import { accountDevices, readLedger } from '../../allowlist/ledger.ts';
import { allowlist, revokedList } from '../../allowlist/list-file.ts';
import type { NodeId } from '../../tickets/node-id.ts';
import { describeExpiry, describeScope, grantToJson } from '../grants.ts';
import { note, print, printJson, table } from '../terminal.ts';

/** As the backend last listed them, less those that the owner has decided on. */
function admittedByAccount(byHand: readonly NodeId[]): NodeId[] {
  const ledger = readLedger();
  if (ledger.accounts.length === 0 || !readCredential()) return [];
  const decided = new Set([...byHand, ...grantsOf(revokedList.read()).map(({ nodeId }) => nodeId)]);
  return accountDevices({ ...ledger, accounts: ledger.accounts.slice(0, 1) }).filter((nodeId) => !decided.has(nodeId));
}

export function irohList({ json }: { json?: boolean }): void {
  const lines = allowlist.read();
  for (const problem of describeProblems(lines)) note(`warning: ${allowlist.path}: ${problem}`);
  const grants = grantsOf(lines);
  const ofAccount = admittedByAccount(grants.map(({ nodeId }) => nodeId));
  if (json) {
    printJson([
      ...grants.map(grantToJson),
      ...ofAccount.map((nodeId) => ({ ...grantToJson({ nodeId }), account: true })),
    ]);
    return;
  }
  const rows = [
    ...grants.map((grant) => [grant.nodeId, grant.label ?? '', describeScope(grant), describeExpiry(grant)]),
    ...ofAccount.map((nodeId) => [nodeId, '', describeScope({ nodeId }), 'through your account']),
  ];
  if (rows.length === 0) print('No device is allowed. Add one with `thunderbolt iroh allow <node-id>`.');
  else print(table(['NODE ID', 'LABEL', 'BRIDGES', 'ACCESS'], rows));
}
