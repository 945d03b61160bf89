import { UserError } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { SECOND } from '../base/units.ts';
import { delay } from '../base/wait.ts';
import { BackendUnavailable, callBackend } from './backend.ts';

// The OAuth device grant of RFC 8628.

export interface DeviceGrant {
  deviceCode: string;
  userCode: string;
  link: string;
  interval: number;
  expiresAt: number;
}

const CLIENT = { client_id: 'thunderbolt-cli' };
const GRANT_TYPE = 'urn:ietf:params:oauth:grant-type:device_code';
const STANDARD_INTERVAL = 5 * SECOND;
const AGAIN = 'Run `thunderbolt login` again.';

const milliseconds = (seconds: unknown, otherwise: number): number =>
  typeof seconds === 'number' ? seconds * SECOND : otherwise;

export async function requestGrant(backend: string): Promise<DeviceGrant> {
  const { status, body } = await callBackend(backend, '/api/auth/device/code', CLIENT);
  const { device_code: deviceCode, user_code: userCode } = body;
  const link = body.verification_uri_complete ?? body.verification_uri;
  if (typeof deviceCode !== 'string' || typeof userCode !== 'string' || typeof link !== 'string') {
    throw new BackendUnavailable(backend, `HTTP ${status} without a code`);
  }
  const interval = Math.max(milliseconds(body.interval, STANDARD_INTERVAL), limits.account.quickestSignInPoll);
  return {
    deviceCode,
    userCode,
    link,
    interval,
    expiresAt: Date.now() + milliseconds(body.expires_in, limits.account.signIn),
  };
}

/** Polls until the user has decided. A backend that fails for a moment does not end the wait. */
export async function awaitToken(backend: string, grant: DeviceGrant): Promise<string> {
  const request = { ...CLIENT, grant_type: GRANT_TYPE, device_code: grant.deviceCode };
  for (let { interval } = grant; ; ) {
    await delay(Math.min(interval, grant.expiresAt - Date.now()));
    if (Date.now() >= grant.expiresAt) break;
    const answer = await callBackend(backend, '/api/auth/device/token', request).catch(() => undefined);
    if (!answer || answer.status >= 500 || answer.body.error === 'authorization_pending') continue;
    const { status, headers, body } = answer;
    // The body's access_token is not the one that the backend accepts.
    const token = headers.get('set-auth-token');
    if (status === 200 && token) return token;
    if (body.error === 'expired_token') break;
    if (body.error === 'access_denied') throw new UserError('The sign-in was denied.', AGAIN);
    if (body.error !== 'slow_down' && status !== 429) {
      throw new BackendUnavailable(backend, `HTTP ${status} without a token`);
    }
    interval += STANDARD_INTERVAL;
  }
  throw new UserError('The code expired before it was approved.', AGAIN);
}
