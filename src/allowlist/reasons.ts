import type { NodeId } from '../tickets/node-id.ts';

// Reasons for a refusal that the other end, or the pairing prompt, acts on.

export const UNKNOWN = 'not allowed';
export const ELSEWHERE_ONLY = 'not allowed on this bridge';

/** What the host's owner runs to let a refused device in. */
export function allowCommand(nodeId: NodeId, reason: string): string {
  return `thunderbolt iroh allow ${nodeId}${reason === ELSEWHERE_ONLY ? ' --only <its bridges, and this one>' : ''}`;
}
