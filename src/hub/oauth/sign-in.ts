import { auth, extractWWWAuthenticateParams, type OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import { UserError } from '../../base/errors.ts';
import { networkProblem } from '../../base/http.ts';
import { shellWords, truncate } from '../../base/text.ts';
import type { Entry } from '../registry/entry.ts';
import { type Callback, openCallback } from './callback.ts';
import { oauthFetch, requireEncrypted, type SignIn, saveSignIn } from './tokens.ts';

/** A server names its authorization server, and the scope that it wants, when it refuses a request. */
async function challengeOf({ url = '', sse }: Entry): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const ping = { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }) };
  const response = await oauthFetch(url, { headers, ...(sse ? {} : ping) });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/** Keeps in `state` what the SDK's flow learns. Nothing is stored until the flow has succeeded. */
function provider(callback: Callback, state: Partial<SignIn>, onLink: (link: URL) => void): OAuthClientProvider {
  let verifier = '';
  return {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: 'Thunderbolt CLI',
      redirect_uris: [callback.url],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    state: () => callback.state,
    clientInformation: () => state.client,
    saveClientInformation: (client) => void Object.assign(state, { client }),
    discoveryState: () => state.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(state, { discovery }),
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(state, { tokens, issuedAt: Date.now() }),
    codeVerifier: () => verifier,
    saveCodeVerifier: (value) => {
      verifier = value;
    },
    redirectToAuthorization: (link) => {
      requireEncrypted(link);
      onLink(link);
    },
  };
}

/** OAuth with discovery, dynamic registration and PKCE. `onLink` sends the user to the server's page. */
export async function signIn(entry: Entry, onLink: (link: URL) => void): Promise<void> {
  const { name, url } = entry;
  if (!url) throw new UserError(`"${name}" is a command, and has no sign-in.`, 'Give it its key with --env.');
  const callback = await openCallback();
  const state: Partial<SignIn> = { url };
  try {
    const options = { serverUrl: url, fetchFn: oauthFetch, ...(await challengeOf(entry)) };
    const client = provider(callback, state, onLink);
    await auth(client, options);
    await auth(client, { ...options, authorizationCode: await callback.code() });
  } catch (error) {
    if (error instanceof UserError) throw error;
    const problem = truncate(networkProblem(error), 300);
    if (!state.discovery || state.client) {
      throw new UserError(`The sign-in to "${name}" failed (${problem}).`, 'Check its URL, and try again.');
    }
    const command = shellWords(['thunderbolt', 'mcp', 'set', name, '--header', 'Authorization']);
    throw new UserError(
      `"${name}" lets no client register (${problem}).`,
      `Use a token header instead: run \`${command}\` and enter "Bearer <token>".`,
    );
  } finally {
    callback.close();
  }
  await saveSignIn(name, state as SignIn);
}
