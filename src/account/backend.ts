import { version } from '../../package.json';
import { UserError } from '../base/errors.ts';
import { fetchWithoutRedirects, networkProblem } from '../base/http.ts';
import { limits } from '../base/limits.ts';
import { shellWords, truncate } from '../base/text.ts';
import { type NodeId, tryParseNodeId } from '../tickets/node-id.ts';
import type { Credential } from './credential.ts';

export interface Answer {
  status: number;
  headers: Headers;
  body: Record<string, unknown>;
}

export class BackendUnavailable extends UserError {
  constructor(backend: string, problem: string, options?: ErrorOptions) {
    super(
      `The account backend at ${backend} did not answer properly (${problem}).`,
      'Check the network and that address.',
      options,
    );
  }
}

export class CredentialRejected extends UserError {
  constructor({ kind, backend }: Credential) {
    super(
      `The backend at ${backend} rejected ${kind === 'personal' ? 'THUNDERBOLT_TOKEN' : "this machine's sign-in"}.`,
      kind === 'personal'
        ? 'Set a valid token of that backend.'
        : `Run \`${shellWords(['thunderbolt', 'login', '--url', backend])}\`.`,
    );
  }
}

export class VersionRefused extends UserError {
  constructor(backend: string, minimum: unknown) {
    const wanted = typeof minimum === 'string' ? `version ${truncate(minimum, 30)} or later` : 'a later version';
    super(`The backend at ${backend} requires ${wanted}, and this is thunderbolt ${version}.`, 'Update thunderbolt.');
  }
}

/** A POST if there is a body. Throws if no answer comes, or if the backend does not serve this version. */
export async function callBackend(
  backend: string,
  path: string,
  body?: object,
  headers: Record<string, string> = {},
): Promise<Answer> {
  const response = await fetchWithoutRedirects(backend + path, {
    method: body ? 'POST' : 'GET',
    headers: { ...headers, 'x-app-version': version, ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(limits.account.request),
  }).catch((error) => {
    throw new BackendUnavailable(backend, networkProblem(error), { cause: error });
  });
  const content = Object(await response.json().catch(() => ({})));
  if (response.status === 426) throw new VersionRefused(backend, content.minAppVersion);
  return { status: response.status, headers: response.headers, body: content };
}

function authorization({ kind, token }: Credential): Record<string, string> {
  return kind === 'personal' ? { 'x-api-key': token } : { authorization: `Bearer ${token}` };
}

async function callAs(credential: Credential, path: string, body?: object): Promise<Answer> {
  const answer = await callBackend(credential.backend, path, body, authorization(credential));
  if (answer.status === 401 || answer.status === 403) throw new CredentialRejected(credential);
  return answer;
}

/** Makes the sign-in's token worthless, also in any copy of the state folder. */
export async function endSession(signIn: Credential): Promise<void> {
  const { status, body } = await callBackend(signIn.backend, '/api/auth/sign-out', {}, authorization(signIn));
  const hadEnded = status === 401;
  // A captive portal answers 200 too, so only the body shows that the backend did it.
  if (body.success !== true && !hadEnded) throw new BackendUnavailable(signIn.backend, `HTTP ${status}`);
}

/** What the backend said of an account's devices. */
export interface DeviceList {
  credential: Credential;
  nodeIds: ReadonlySet<NodeId>;
  /** Those of `nodeIds` that are bridges, on this machine or another. */
  bridges: ReadonlySet<NodeId>;
  /** The list is at least as new as this. */
  requestedAt: number;
}

function nodeIdsOf(devices: { nodeId?: unknown }[]): Set<NodeId> {
  return new Set(devices.flatMap((device) => tryParseNodeId(`${device?.nodeId}`) ?? []));
}

export async function fetchDeviceList(credential: Credential): Promise<DeviceList> {
  const requestedAt = Date.now();
  const { status, body } = await callAs(credential, '/devices/allowlist');
  // An unclear answer counts as an outage: taken for an empty list, it would revoke every device.
  if (status !== 200 || !Array.isArray(body.nodeIds)) {
    throw new BackendUnavailable(credential.backend, `HTTP ${status} without a device list`);
  }
  const bridges = nodeIdsOf(body.nodeIds.filter((device) => device?.deviceType === 'bridge'));
  return { credential, nodeIds: nodeIdsOf(body.nodeIds), bridges, requestedAt };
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
