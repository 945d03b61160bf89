import { UserError } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { formatDuration, MINUTE, SECOND } from '../base/units.ts';
import { delay } from '../base/wait.ts';
import { type Answer, BackendUnavailable, callBackend } from './backend.ts';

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
// The sign-in routes take 10 requests a minute from one address, and the browser that approves the code often shares
// that address. The backend's own interval of 5 s would use up more than all of them, so only the first polls keep it.
const QUICK_POLLS = 3;
const SUSTAINED_INTERVAL = 10 * SECOND;
const CODE_ATTEMPTS = 3;
const LONGEST_WAIT_FOR_A_CODE = 2 * MINUTE;
const AGAIN = 'Run `thunderbolt login` again.';

const milliseconds = (seconds: unknown, otherwise: number): number =>
  typeof seconds === 'number' ? seconds * SECOND : otherwise;

/** The wait that the answer asks for, in milliseconds. `Retry-After` holds seconds or a date. */
function retryAfter({ headers }: Answer): number | undefined {
  const value = headers.get('retry-after') ?? '';
  const wait = /^\d+$/.test(value) ? Number(value) * SECOND : Date.parse(value) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

async function askForCode(backend: string, onWait: (milliseconds: number) => void): Promise<Answer> {
  for (let attempt = 1; ; attempt++) {
    const answer = await callBackend(backend, '/api/auth/device/code', CLIENT);
    const wait = retryAfter(answer) ?? (answer.status === 429 ? MINUTE : undefined);
    if (answer.status === 200 || wait === undefined) return answer;
    if (attempt === CODE_ATTEMPTS || wait > LONGEST_WAIT_FOR_A_CODE) {
      throw new UserError(
        `The backend at ${backend} takes no sign-in for now (HTTP ${answer.status}).`,
        `Try again in ${formatDuration(wait)}.`,
      );
    }
    onWait(wait);
    await delay(wait);
  }
}

/** `onWait` is told when a busy backend makes the request wait. */
export async function requestGrant(backend: string, onWait: (milliseconds: number) => void): Promise<DeviceGrant> {
  const { status, body } = await askForCode(backend, onWait);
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
  let { interval } = grant;
  let askedWait = 0;
  for (let polls = 0; ; polls++) {
    const wait = Math.max(interval, askedWait, polls < QUICK_POLLS ? 0 : SUSTAINED_INTERVAL);
    const timeLeft = grant.expiresAt - Date.now();
    await delay(Math.max(0, Math.min(wait, timeLeft)));
    if (wait >= timeLeft) break;
    const answer = await callBackend(backend, '/api/auth/device/token', request).catch((error) =>
      error instanceof BackendUnavailable ? undefined : Promise.reject(error),
    );
    askedWait = (answer && retryAfter(answer)) ?? 0;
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
    if (body.error === 'slow_down' || askedWait === 0) interval += STANDARD_INTERVAL;
  }
  throw new UserError('The code expired before it was approved.', AGAIN);
}
