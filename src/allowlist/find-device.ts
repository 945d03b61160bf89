import { UserError } from '../base/errors.ts';
import { truncate } from '../base/text.ts';
import { hasPrefix, shortId, tidyPasted } from '../tickets/node-id.ts';
import type { Grant } from './format.ts';

export const SHORTEST_PREFIX = 4;

const comparable = (label: string): string => label.normalize().trim().toLowerCase();

export function withLabel(grants: readonly Grant[], name: string): Grant[] {
  return grants.filter(({ label }) => label && comparable(label) === comparable(name));
}

/** The one device that a label or the start of an id names. */
export function findDevice(grants: readonly Grant[], name: string): Grant {
  const prefix = tidyPasted(name);
  const labelled = withLabel(grants, name);
  const matching = labelled.length > 0 ? labelled : grants.filter(({ nodeId }) => hasPrefix(nodeId, prefix));
  const ids = new Set(matching.map(({ nodeId }) => nodeId));
  const shown = `"${truncate(name, 70)}"`;
  if (labelled.length === 0 && prefix.length < SHORTEST_PREFIX) {
    throw new UserError(`No device is labelled ${shown}.`, `Give ${SHORTEST_PREFIX} or more characters of its id.`);
  }
  if (ids.size > 1) {
    const some = [...ids].slice(0, 5).map(shortId).join(', ');
    throw new UserError(`${shown} matches ${ids.size} devices (${some}).`, 'Give more of the id.');
  }
  if (!matching[0]) throw new UserError(`No device matches ${shown}.`, '`thunderbolt iroh list` shows them.');
  return matching[0];
}
