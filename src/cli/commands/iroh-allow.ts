import { allowDevice, LONGEST_LABEL } from '../../allowlist/edit.ts';
import { findDevice, SHORTEST_PREFIX, withLabel } from '../../allowlist/find-device.ts';
import { grantsOf, isExpired } from '../../allowlist/format.ts';
import { accountDevices, readLedger } from '../../allowlist/ledger.ts';
import { allowlist, revokedList } from '../../allowlist/list-file.ts';
import { readKnocks } from '../../allowlist/pending.ts';
import { UserError } from '../../base/errors.ts';
import { truncate } from '../../base/text.ts';
import { hasPrefix, type NodeId, notANodeId, tidyPasted, tryParseNodeId } from '../../tickets/node-id.ts';
import { isTicket, parsePeer } from '../../tickets/ticket.ts';
import { audit } from '../audit.ts';
import { knownBridgeNames } from '../bridge-names.ts';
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

/** Anyone can make a key that starts like another, so a prefix counts only once the whole id has been seen. */
async function confirmWholeId(nodeId: NodeId): Promise<NodeId> {
  const { ask, canAsk, isYes } = await import('../question.ts');
  if (!canAsk()) {
    throw new UserError(
      'A prefix has to be confirmed.',
      `If the device shows this very id, run: thunderbolt iroh allow ${nodeId}`,
    );
  }
  const answer = await ask(
    ['Compare this id with the one that the device shows:', `  ${nodeId}`],
    'Allow this device? [y/N] ',
  );
  if (isYes(answer)) return nodeId;
  throw new UserError('Not confirmed.', 'Nothing was changed.');
}

/** The device that a node id, a ticket, a label or the start of a pending id names. */
async function identify(name: string): Promise<NodeId> {
  if (tryParseNodeId(name) || isTicket(name)) return parsePeer(name).nodeId;
  const prefix = tidyPasted(name);
  const labelled = withLabel(grantsOf([...allowlist.read(), ...revokedList.read()]), name);
  const knocks = prefix.length < SHORTEST_PREFIX ? [] : readKnocks().filter(({ nodeId }) => hasPrefix(nodeId, prefix));
  if (labelled[0]) {
    // A label such as "cafe" can also be the start of a pending id.
    const ids = new Set([...labelled, ...knocks].map(({ nodeId }) => nodeId));
    if (ids.size === 1) return labelled[0].nodeId;
    throw new UserError(
      `"${truncate(name, 70)}" matches ${ids.size} devices, revoked and pending ones included.`,
      `Give the whole id of one: ${[...ids].join(', ')}`,
    );
  }
  if (knocks.length > 0) return confirmWholeId(findDevice(knocks, name).nodeId);
  // A ticket that is cut short has an error of its own.
  if (prefix.startsWith('endpoint')) return parsePeer(name).nodeId;
  const { problem, remedy } = notANodeId(name);
  throw new UserError(`${problem} No device has it as its label either.`, remedy);
}

export async function irohAllow(
  name: string,
  { label, only, all: everywhere, expires, json }: AllowFlags,
): Promise<void> {
  if (label && label.length > LONGEST_LABEL) {
    throw new UserError('That label is too long.', `Keep it to ${LONGEST_LABEL} characters.`);
  }
  // Earlier revocations are settled first, so that this grant outlasts them and a later one is noticed. It also keeps a
  // label from letting back a device that was revoked in the app.
  const isCaughtUp = await catchUpWithAccount();
  const nodeId = await identify(name);
  if (!isCaughtUp && accountDevices(readLedger()).includes(nodeId)) {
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
  for (const bridge of only?.filter((each) => !knownBridgeNames().includes(each)) ?? []) {
    note(`warning: No iroh bridge named "${bridge}" has run here yet. Check its spelling in --only.`);
  }
  const terms = `${describeScope(grant)}, ${describeExpiry(grant)}`;
  await audit({ event: 'allowed', nodeId, label: grant.label, reason: terms });
  if (json) printJson(grantToJson(grant));
  else if (isExpired(grant))
    print(`Changed ${describeDevice(grant)}, but its access has expired. Renew it with --expires.`);
  else print(`Allowed ${describeDevice(grant)}: ${terms}.`);
}
