import { allowDevice } from '../../allowlist/file.ts';
import { UserError } from '../../base/errors.ts';
import { parsePeer } from '../../tickets/ticket.ts';
import { describeDevice, describeExpiry, describeScope, grantToJson } from '../grants.ts';
import { print, printJson } from '../terminal.ts';

interface AllowFlags {
  label?: string;
  only?: string[];
  expires?: number;
  json?: boolean;
}

const LONGEST_LABEL = 100;

export async function irohAllow(pasted: string, { label, only, expires, json }: AllowFlags): Promise<void> {
  if (label && label.length > LONGEST_LABEL) {
    throw new UserError('That label is too long.', `Keep it to ${LONGEST_LABEL} characters.`);
  }
  const grant = await allowDevice({
    nodeId: parsePeer(pasted).nodeId,
    label: label?.trim(),
    only,
    expires: expires === undefined ? undefined : Date.now() + expires,
  });
  if (json) printJson(grantToJson(grant));
  else print(`Allowed ${describeDevice(grant)}: ${describeScope(grant)}, ${describeExpiry(grant)}.`);
}
