import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
/** Azure's host services sit on an address from the public range. */
const CLOUD_HOST = '168.63.129.16';

/** Whether an IP address is on the public internet. Anything unclear is not. */
export function isPublicAddress(text: string): boolean {
  if (!isIP(text) || text.includes('%') || text === CLOUD_HOST) return false;
  const address = ipaddr.parse(text);
  // The library calls some IPv6 forms that embed an IPv4 address, such as ::7f00:1, unicast.
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || address.match(GLOBAL_IPV6));
}
