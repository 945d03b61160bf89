import { json } from 'node:stream/consumers';
import { sendJson, serve } from './http.ts';
import { Inbox } from './inbox.ts';

/** The account backend on loopback. Each token is an account. */
export async function startBackend() {
  const backend = {
    url: '',
    accounts: { 'token-a': new Set<string>(), 'token-b': new Set<string>() } as Record<string, Set<string>>,
    requests: new Inbox<{ path: string; headers: object; body; at: number }>(),
    /** Answers to the coming token requests: an error's name, or a status. */
    grantScript: [] as (string | number)[],
    expiresIn: 600,
    registration: 200,
    bridges: new Set<string>(),
    /** Sign-ins that `logout` has ended. */
    endedSessions: new Set<string>(),
    /** If set, every route but the device grant's answers 426 with it. */
    minAppVersion: undefined as string | undefined,
    /** Statuses with a Retry-After for the coming requests to a route of the grant. */
    busy: { code: [], token: [] } as Record<string, [status: number, retryAfter: string][]>,
    /** Takes over every answer. */
    outage: undefined as ((response) => void) | undefined,
    listRequests: () => backend.requests.items.filter(({ path }) => path.endsWith('/allowlist')),
  };
  const { url } = await serve(async (request, response) => {
    const { url: path, headers } = request;
    const body = request.method === 'POST' ? await json(request) : undefined;
    backend.requests.push({ path, headers, body, at: Date.now() });
    if (backend.outage) return backend.outage(response);
    const busy = backend.busy[path.replace('/v1/api/auth/device/', '')]?.shift();
    if (busy) return sendJson(response, busy[0], { error: 'Too many requests.' }, { 'retry-after': busy[1] });
    if (path === '/v1/api/auth/device/code') {
      const links = { verification_uri: `${url}/device`, verification_uri_complete: `${url}/device?code=WXYZ` };
      return sendJson(response, 200, {
        device_code: 'device-code',
        user_code: 'WXYZ',
        interval: 0,
        expires_in: backend.expiresIn,
        ...links,
      });
    }
    if (path === '/v1/api/auth/device/token') {
      const error = backend.grantScript.shift();
      if (error) return sendJson(response, typeof error === 'number' ? error : 400, { error });
      backend.endedSessions.delete('token-a');
      return sendJson(response, 200, { access_token: 'useless' }, { 'set-auth-token': 'token-a' });
    }
    const { minAppVersion } = backend;
    if (minAppVersion) return sendJson(response, 426, { code: 'APP_VERSION_UNSUPPORTED', minAppVersion });
    const session = headers.authorization?.replace('Bearer ', '');
    const devices = backend.accounts[`${headers['x-api-key'] ?? session}`];
    if (!devices || backend.endedSessions.has(session)) return sendJson(response, 401, {});
    if (path === '/v1/api/auth/sign-out' && body) {
      backend.endedSessions.add(session);
      return sendJson(response, 200, { success: true });
    }
    if (path === '/v1/devices/allowlist') {
      const typed = (nodeId: string) => ({ nodeId, deviceType: backend.bridges.has(nodeId) ? 'bridge' : 'normal' });
      return sendJson(response, 200, { nodeIds: [...devices].map(typed) });
    }
    if (backend.registration === 200) {
      devices.add(body.nodeId);
      backend.bridges.add(body.nodeId);
    }
    sendJson(response, path === '/v1/devices/bridge' ? backend.registration : 404, {});
  });
  return Object.assign(backend, { url });
}
