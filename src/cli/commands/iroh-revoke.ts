import { revokeDevice } from '../../allowlist/file.ts';
import { describeDevice, grantToJson } from '../grants.ts';
import { print, printJson } from '../terminal.ts';

export async function irohRevoke(name: string, { json }: { json?: boolean }): Promise<void> {
  const grant = await revokeDevice(name);
  if (json) printJson(grantToJson(grant));
  else print(`Revoked ${describeDevice(grant)}. Its live sessions end within a second.`);
}
