import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { UserError } from '../../base/errors.ts';
import { fetchWithoutRedirects, networkProblem } from '../../base/http.ts';
import { shellWords } from '../../base/text.ts';
import { deferred, within } from '../../base/wait.ts';
import { limits } from '../limits.ts';
import type { AccessTokens } from '../oauth/tokens.ts';
import type { Entry } from '../registry/entry.ts';
import { type ServerRun, SessionForgotten } from './server-run.ts';

type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** Adds the entry's credentials, to requests for its own origin only. */
function authorisedFetch({ name, url = '', headers: own = {} }: Entry, tokens: AccessTokens | undefined): Fetch {
  const { origin } = new URL(url);
  const send = (target: string | URL, init: RequestInit | undefined, token: string | undefined): Promise<Response> => {
    const headers = new Headers(init?.headers);
    if (token) headers.set('authorization', `Bearer ${token}`);
    for (const [header, value] of Object.entries(own)) headers.set(header, value);
    return fetchWithoutRedirects(target, { ...init, headers: [...headers] });
  };
  return async (target, init) => {
    if (new URL(target).origin !== origin) {
      throw new UserError('It points to another origin.', 'Register that URL instead.');
    }
    const token = await tokens?.current();
    let response = await send(target, init, token);
    // A request that was refused has not run, so it is safe to send again.
    const renewed = response.status === 401 && token ? await tokens?.current(token) : undefined;
    if (renewed && renewed !== token) response = await send(target, init, renewed);
    if (response.status !== 401) return response;
    throw new UserError(
      'It wants a sign-in.',
      `Register it, run \`${shellWords(['thunderbolt', 'mcp', 'login', name])}\`, or give it a token with --header.`,
    );
  };
}

/** The standard says 404 for an unknown session, but servers that follow the SDK's examples say 400. */
async function isSessionUnknown(response: Response, init: RequestInit | undefined): Promise<boolean> {
  if (init?.method !== 'POST' || !new Headers(init.headers).has('mcp-session-id')) return false;
  return (
    response.status === 404 ||
    (response.status === 400 &&
      /Bad Request: (?:No valid session ID|Server not initialized)/i.test(await response.clone().text()))
  );
}

export function openHttp(entry: Entry, tokens: AccessTokens | undefined): ServerRun {
  const url = new URL(entry.url ?? '');
  const authorised = authorisedFetch(entry, tokens);
  const fetch: Fetch = async (target, init) => {
    const response = await authorised(target, init);
    if (await isSessionUnknown(response, init)) throw new SessionForgotten('it has forgotten the session');
    return response;
  };
  const transport = entry.sse
    ? new SSEClientTransport(url, { fetch })
    : new StreamableHTTPClientTransport(url, { fetch });
  const lost = deferred<string>();
  // A legacy session lasts as long as its stream.
  transport.onerror = (error) => void (error instanceof SseError && lost.resolve(networkProblem(error)));
  const endSession = async (): Promise<void> =>
    'terminateSession' in transport ? transport.terminateSession() : undefined;
  return { transport, lost: lost.promise, close: () => within(limits.farewell, endSession()).catch(() => {}) };
}
