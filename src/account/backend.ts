import { UserError } from '../base/errors.ts';
import { fetchWithoutRedirects, networkProblem } from '../base/http.ts';
import { limits } from '../base/limits.ts';
import { type NodeId, tryParseNodeId } from '../tickets/node-id.ts';
import type { Credential } from './credential.ts';

export interface Answer {
  status: number;
  headers: Headers;
  body: Record<string, unknown>;
}

export class BackendUnavailable extends UserError {
  constructor(backend: string, problem: string) {
    super(
      `The account backend at ${backend} did not answer properly (${problem}).`,
      'Check the network and THUNDERBOLT_CLOUD_URL.',
    );
  }
}

export class CredentialRejected extends UserError {
  constructor({ kind }: Credential) {
    super(
      "The backend rejected this machine's credential.",
      kind === 'personal' ? 'Set a valid THUNDERBOLT_TOKEN.' : 'Run `thunderbolt login`.',
    );
  }
}

export async function callBackend(
  backend: string,
  path: string,
  body?: object,
  headers: Record<string, string> = {},
): Promise<Answer> {
  try {
    const response = await fetchWithoutRedirects(backend + path, {
      method: body ? 'POST' : 'GET',
      headers: body ? { ...headers, 'content-type': 'application/json' } : headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(limits.account.request),
    });
    return {
      status: response.status,
      headers: response.headers,
      body: Object(await response.json().catch(() => ({}))),
    };
  } catch (error) {
    throw new BackendUnavailable(backend, networkProblem(error));
  }
}

async function callAs(credential: Credential, path: string, body?: object): Promise<Answer> {
  const { kind, token, backend } = credential;
  const answer = await callBackend(
    backend,
    path,
    body,
    kind === 'personal' ? { 'x-api-key': token } : { authorization: `Bearer ${token}` },
  );
  if (answer.status === 401 || answer.status === 403) throw new CredentialRejected(credential);
  return answer;
}

/** What the backend said of an account's devices. */
export interface DeviceList {
  credential: Credential;
  nodeIds: ReadonlySet<NodeId>;
  /** The list is at least as new as this. */
  requestedAt: number;
}

export async function fetchDeviceList(credential: Credential): Promise<DeviceList> {
  const requestedAt = Date.now();
  const { status, body } = await callAs(credential, '/devices/allowlist');
  // Anything unclear is an outage. Read as an empty list, it would revoke every device.
  if (status !== 200 || !Array.isArray(body.nodeIds)) {
    throw new BackendUnavailable(credential.backend, `HTTP ${status} without a device list`);
  }
  const nodeIds = new Set(body.nodeIds.flatMap((device) => tryParseNodeId(`${device?.nodeId}`) ?? []));
  return { credential, nodeIds, requestedAt };
}

export async function registerBridge(
  credential: Credential,
  nodeId: NodeId,
  name: string,
): Promise<'registered' | 'revoked' | 'full'> {
  const { status } = await callAs(credential, '/devices/bridge', { nodeId, name: name.slice(0, 100) });
  if (status === 409) return 'revoked';
  if (status === 422) return 'full';
  if (status >= 300) throw new BackendUnavailable(credential.backend, `HTTP ${status}`);
  return 'registered';
}
