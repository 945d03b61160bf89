import { type Grant, isExpired } from '../allowlist/format.ts';
import { printable } from '../base/text.ts';
import { formatDuration } from '../base/units.ts';

export function grantToJson(grant: Grant): object {
  const { nodeId, label = null, only = null, expires } = grant;
  return { nodeId, label, only, expires: expires === undefined ? null : new Date(expires), expired: isExpired(grant) };
}

export function describeDevice({ nodeId, label }: Grant): string {
  return label ? `${printable(label)} (${nodeId})` : nodeId;
}

export function describeScope({ only }: Grant): string {
  return only ? `only ${only.join(', ')}` : 'all bridges';
}

export function describeExpiry(grant: Grant): string {
  if (grant.expires === undefined) return 'until revoked';
  return isExpired(grant) ? 'expired' : `for ${formatDuration(grant.expires - Date.now())}`;
}
