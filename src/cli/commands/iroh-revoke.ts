import { findRevocable, revokeDevice } from '../../allowlist/edit.ts';
import type { Grant } from '../../allowlist/format.ts';
import { UserError } from '../../base/errors.ts';
import { askBridges } from '../../daemon/control.ts';
import { isTicket, parsePeer } from '../../tickets/ticket.ts';
import { audit } from '../audit.ts';
import { describeDevice, grantToJson } from '../grants.ts';
import { note, print, printJson } from '../terminal.ts';

/** Has the running bridges keep the device out, and gives the error that says what holds and what does not. */
async function cutOffUnstored(grant: Grant, cause: UserError): Promise<UserError> {
  const answers = (await askBridges(`revoke ${grant.nodeId}`)).filter(({ status }) => status?.transport !== 'wss');
  const unreached = answers.filter(({ status }) => !status?.unstoredRevocations?.includes(grant.nodeId));
  const sentences = [cause.problem, `The revocation of ${describeDevice(grant)} was not stored.`];
  if (answers.length > unreached.length) {
    sentences.push('Running bridges cut it off, keep it out, and store this as soon as they can.');
  }
  for (const { name } of unreached) sentences.push(`The bridge "${name}" did not confirm, so stop it.`);
  sentences.push('A bridge that starts before it is stored admits the device.');
  return new UserError(sentences.join(' '), cause.remedy, { cause });
}

export async function irohRevoke(name: string, { json }: { json?: boolean }): Promise<void> {
  const { grant, wasKnown } = findRevocable(isTicket(name) ? parsePeer(name).nodeId : name);
  try {
    await revokeDevice(grant.nodeId);
  } catch (error) {
    throw error instanceof UserError ? await cutOffUnstored(grant, error) : error;
  }
  await audit({ event: 'revoked', nodeId: grant.nodeId, label: grant.label, reason: 'by hand' });
  if (!wasKnown) note('warning: No allowed device has that id. If you meant one, check `thunderbolt iroh list`.');
  if (json) printJson(grantToJson(grant));
  else print(`Revoked ${describeDevice(grant)}. Its live sessions end within a second.`);
}
