import { allowlistPath, readAllowlist } from '../../allowlist/file.ts';
import { describeProblems, grantsOf } from '../../allowlist/format.ts';
import { describeExpiry, describeScope, grantToJson } from '../grants.ts';
import { note, print, printJson, table } from '../terminal.ts';

export function irohList({ json }: { json?: boolean }): void {
  const lines = readAllowlist();
  for (const problem of describeProblems(lines)) note(`warning: ${allowlistPath()}: ${problem}`);
  const grants = grantsOf(lines);
  const rows = grants.map((grant) => [grant.nodeId, grant.label ?? '', describeScope(grant), describeExpiry(grant)]);
  if (json) printJson(grants.map(grantToJson));
  else if (rows.length === 0) print('No device is allowed. Add one with `thunderbolt iroh allow <node-id>`.');
  else print(table(['NODE ID', 'LABEL', 'BRIDGES', 'ACCESS'], rows));
}
