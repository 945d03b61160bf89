import { allowDevice } from '../../allowlist/edit.ts';
import { findDevice } from '../../allowlist/find-device.ts';
import { isExpired } from '../../allowlist/format.ts';
import { accountDevices, readLedger } from '../../allowlist/ledger.ts';
import { readKnocks } from '../../allowlist/pending.ts';
import { UserError } from '../../base/errors.ts';
import { hasPrefix, type NodeId, tidyPasted, tryParseNodeId } from '../../tickets/node-id.ts';
import { parsePeer } from '../../tickets/ticket.ts';
import { audit } from '../audit.ts';
import { catchUpWithAccount } from '../catch-up.ts';
import { describeDevice, describeExpiry, describeScope, grantToJson } from '../grants.ts';
import { note, print, printJson } from '../terminal.ts';

interface AllowFlags {
  label?: string;
  only?: string[];
  all?: boolean;
  expires?: number;
  json?: boolean;
}

const LONGEST_LABEL = 100;

/** Anyone can make a key that starts like another, so a prefix counts only once the whole id has been seen. */
async function identify(pasted: string): Promise<NodeId> {
  const knocks = tryParseNodeId(pasted)
    ? []
    : readKnocks().filter(({ nodeId }) => hasPrefix(nodeId, tidyPasted(pasted)));
  if (knocks.length === 0) return parsePeer(pasted).nodeId;
  const { nodeId } = findDevice(knocks, pasted);
  const { ask, canAsk, isYes } = await import('../question.ts');
  if (!canAsk()) {
    throw new UserError(
      'A prefix has to be confirmed.',
      `If the device shows this very id, run: thunderbolt iroh allow ${nodeId}`,
    );
  }
  if (
    isYes(
      await ask(['Compare this id with the one that the device shows:', `  ${nodeId}`], 'Allow this device? [y/N] '),
    )
  )
    return nodeId;
  throw new UserError('Not confirmed.', 'Nothing was changed.');
}

export async function irohAllow(
  pasted: string,
  { label, only, all: everywhere, expires, json }: AllowFlags,
): Promise<void> {
  if (label && label.length > LONGEST_LABEL) {
    throw new UserError('That label is too long.', `Keep it to ${LONGEST_LABEL} characters.`);
  }
  const nodeId = await identify(pasted);
  // Earlier revocations are settled first, so that this grant outlasts them and a later one is noticed.
  if (!(await catchUpWithAccount()) && accountDevices(readLedger()).includes(nodeId)) {
    note(
      'warning: Its account could not be asked. If it was revoked in the app, allow it again once a bridge has seen that.',
    );
  }
  const grant = await allowDevice({
    nodeId,
    label: label?.trim(),
    only,
    everywhere,
    expires: expires && Date.now() + expires,
  });
  const terms = `${describeScope(grant)}, ${describeExpiry(grant)}`;
  await audit({ event: 'allowed', nodeId, label: grant.label, reason: terms });
  if (json) printJson(grantToJson(grant));
  else if (isExpired(grant))
    print(`Changed ${describeDevice(grant)}, but its access has expired. Renew it with --expires.`);
  else print(`Allowed ${describeDevice(grant)}: ${terms}.`);
}
