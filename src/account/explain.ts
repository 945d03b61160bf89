import { limits } from '../base/limits.ts';
import { formatDuration } from '../base/units.ts';
import type { DeviceList } from './backend.ts';

// What `login`, `status`, `doctor` and the bridge's log say about account trust.

export const WHEN_THE_APP_ENROLS =
  'The app lists a device only if the backend has end-to-end encryption on and that device has set up sync.';

export const ALLOW_BY_HAND = 'Allow an unlisted one with `thunderbolt iroh allow <node-id>`.';

export const BY_HAND_ONLY = 'Until then, only devices allowed by hand can connect.';

export const DURING_AN_OUTAGE = `Devices allowed by hand can connect; the account's can for ${formatDuration(limits.account.outage)} after this bridge last got their list.`;

/** How many of the listed devices run the app. The rest are bridges. */
export function countAppDevices({ nodeIds, bridges }: DeviceList): number {
  return nodeIds.size - bridges.size;
}

export function describeAccountTrust(list: DeviceList): string {
  const opening =
    countAppDevices(list) > 0
      ? 'The devices that the account lists can connect.'
      : 'The account lists none of your devices (bridges aside), so it admits none yet.';
  return `${opening} ${WHEN_THE_APP_ENROLS} ${ALLOW_BY_HAND}`;
}
