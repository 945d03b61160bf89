import type { Refusal } from '../allowlist/refusal.ts';
import type { NodeId } from '../tickets/node-id.ts';

/** What the host's owner runs to let a refused device in. */
export function allowCommand(nodeId: NodeId, refusal: Refusal | undefined): string {
  const scope = refusal === 'other-bridges-only' ? ' --only <its bridges, and this one>' : '';
  return `thunderbolt iroh allow ${nodeId}${scope}`;
}
