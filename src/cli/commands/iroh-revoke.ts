import { revokeDevice } from '../../allowlist/edit.ts';
import { isTicket, parsePeer } from '../../tickets/ticket.ts';
import { audit } from '../audit.ts';
import { describeDevice, grantToJson } from '../grants.ts';
import { note, print, printJson } from '../terminal.ts';

export async function irohRevoke(name: string, { json }: { json?: boolean }): Promise<void> {
  const { grant, wasKnown } = await revokeDevice(isTicket(name) ? parsePeer(name).nodeId : name);
  await audit({ event: 'revoked', nodeId: grant.nodeId, label: grant.label, reason: 'by hand' });
  if (!wasKnown) note('warning: No allowed device has that id. If you meant one, check `thunderbolt iroh list`.');
  if (json) printJson(grantToJson(grant));
  else print(`Revoked ${describeDevice(grant)}. Its live sessions end within a second.`);
}
