import { loadIdentity, MACHINE_IDENTITY, otherIdentityNames } from '../../tickets/identity.ts';
import { toBase32 } from '../../tickets/node-id.ts';
import { requireKnownBridge } from '../bridge-names.ts';
import { print, printJson, table } from '../terminal.ts';

interface IdFlags {
  name?: string;
  create?: boolean;
  json?: boolean;
}

export async function irohId({ name, create, json }: IdFlags): Promise<void> {
  if (name && !create) requireKnownBridge(name);
  const { nodeId } = await loadIdentity(name ?? MACHINE_IDENTITY);
  const bridges = [{ name: name ?? MACHINE_IDENTITY, nodeId }];
  for (const other of name ? [] : otherIdentityNames()) {
    bridges.push({ name: other, nodeId: (await loadIdentity(other)).nodeId });
  }
  if (json) return printJson({ nodeId, bridges });
  const rows = bridges.map((bridge) => [bridge.name, toBase32(bridge.nodeId), bridge.nodeId]);
  print(nodeId, '', table(['BRIDGE', 'FOR THE APP', 'HEX'], rows));
}
