import { fetchDeviceList } from '../account/backend.ts';
import { readCredential } from '../account/credential.ts';
import { applyDeviceList } from '../allowlist/edit.ts';
import { readLedger } from '../allowlist/ledger.ts';
import { UserError } from '../base/errors.ts';
import { askBridges } from '../daemon/control.ts';
import { audit } from './audit.ts';

/** Applies the revocations that have happened in the app so far, and tells whether the backend could be asked. */
export async function catchUpWithAccount(): Promise<boolean> {
  try {
    const credential = readCredential();
    if (credential) {
      const gone = await applyDeviceList(await fetchDeviceList(credential));
      await audit(...gone.map((nodeId) => ({ event: 'revoked' as const, nodeId, reason: 'in the app' })));
      return true;
    }
    // A service can hold a token that this shell lacks.
    const bridges = readLedger().accounts.length > 0 ? await askBridges('refresh') : [];
    return bridges.some(({ status }) => status?.account?.state === 'active');
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}
