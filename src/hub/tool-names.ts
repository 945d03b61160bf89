import { createHash } from 'node:crypto';
import { limits } from './limits.ts';

/** The name that the client sees. One that model APIs would refuse is changed, and a hash keeps it distinct. */
export function exposedName(prefix: string | undefined, name: string): string {
  const full = prefix ? `${prefix}__${name}` : name;
  const valid = full.replace(/[^\w-]/g, '_');
  const isDistinct = /^[\w./ -]+$/.test(full) && valid.length <= limits.toolName;
  if (isDistinct) return valid;
  const hash = createHash('sha256').update(full).digest('hex').slice(0, 8);
  return `${valid.slice(0, limits.toolName - hash.length - 1)}_${hash}`;
}
