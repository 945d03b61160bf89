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
    /** Takes over every answer. */
    outage: undefined as ((response) => void) | undefined,
    listRequests: () => backend.requests.items.filter(({ path }) => path.endsWith('/allowlist')),
  };
  const { url } = await serve(async (request, response) => {
    const { url: path, headers } = request;
    const body = request.method === 'POST' ? await json(request) : undefined;
    backend.requests.push({ path, headers, body, at: Date.now() });
    if (backend.outage) return backend.outage(response);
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
      return sendJson(response, 200, { access_token: 'useless' }, { 'set-auth-token': 'token-a' });
    }
    const devices = backend.accounts[`${headers['x-api-key'] ?? headers.authorization?.replace('Bearer ', '')}`];
    if (!devices) return sendJson(response, 401, {});
    if (path === '/v1/devices/allowlist') {
      return sendJson(response, 200, { nodeIds: [...devices].map((nodeId) => ({ nodeId, deviceType: 'normal' })) });
    }
    if (backend.registration === 200) devices.add(body.nodeId);
    sendJson(response, path === '/v1/devices/bridge' ? backend.registration : 404, {});
  });
  return Object.assign(backend, { url });
}
