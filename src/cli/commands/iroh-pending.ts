import { grantsOf } from '../../allowlist/format.ts';
import { allowlist, revokedList } from '../../allowlist/list-file.ts';
import { readKnocks } from '../../allowlist/pending.ts';
import { formatDuration } from '../../base/units.ts';
import { print, printJson, table } from '../terminal.ts';

export function irohPending({ json }: { json?: boolean }): void {
  const decided = new Set(grantsOf([...allowlist.read(), ...revokedList.read()]).map(({ nodeId }) => nodeId));
  const knocks = readKnocks().filter(({ nodeId }) => !decided.has(nodeId));
  const rows = knocks.map(({ nodeId, bridge, at }) => [nodeId, bridge, `${formatDuration(Date.now() - at)} ago`]);
  if (json) printJson(knocks.map(({ at, ...knock }) => ({ ...knock, at: new Date(at) })));
  else if (rows.length === 0) print('No unknown device has tried to connect lately.');
  else
    print(
      table(['NODE ID', 'BRIDGE', 'KNOCKED'], rows),
      '',
      'Let one in with `thunderbolt iroh allow <the start of its id>`.',
    );
}
