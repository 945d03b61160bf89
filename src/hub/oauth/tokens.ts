import { rmSync } from 'node:fs';
import { type OAuthDiscoveryState, refreshAuthorization } from '@modelcontextprotocol/sdk/client/auth.js';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import { UserError } from '../../base/errors.ts';
import { fetchWithoutRedirects, isConfidential } from '../../base/http.ts';
import { SECOND } from '../../base/units.ts';
import { readJson, writeJson } from '../../state/json-file.ts';
import { withLock } from '../../state/lock.ts';
import { limits } from '../limits.ts';
import type { Entry } from '../registry/entry.ts';
import { openVaultFor, readRegistry, tokensPath } from '../registry/registry.ts';
import { Vault } from '../registry/vault.ts';

export interface SignIn {
  /** The server that the tokens are for. They go to no other, whatever the registry says later. */
  url: string;
  discovery: OAuthDiscoveryState;
  client: OAuthClientInformationMixed;
  tokens: OAuthTokens;
  issuedAt: number;
}

export function requireEncrypted(url: URL): void {
  if (isConfidential(url)) return;
  throw new UserError(`${url.origin} is neither https nor on this machine.`, 'A sign-in there could be overheard.');
}

export function oauthFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  requireEncrypted(new URL(url));
  const headers = [...new Headers(init?.headers)];
  const body = init?.body instanceof URLSearchParams ? init.body.toString() : init?.body;
  return fetchWithoutRedirects(url, { ...init, headers, body, signal: AbortSignal.timeout(limits.oauth.request) });
}

export async function saveSignIn(name: string, signIn: SignIn): Promise<void> {
  const vault = await openVaultFor(readRegistry());
  await writeJson(tokensPath(name), { signIn: vault.seal(JSON.stringify(signIn)) });
}

async function readSignIn({ name, url }: Entry): Promise<SignIn | undefined> {
  const { signIn: sealed } = readJson(tokensPath(name), { signIn: '' }, 'Sign in to that server again.');
  if (!sealed) return undefined;
  const vault = await Vault.open({ mayCreateKey: false });
  const signIn: SignIn = JSON.parse(vault.unseal(sealed));
  return signIn.url === url ? signIn : undefined;
}

export function deleteSignIn(name: string): Promise<void> {
  return withLock('tokens', () => rmSync(tokensPath(name), { force: true }));
}

function needsRefresh({ tokens, issuedAt }: SignIn, refused: string | undefined): boolean {
  const lifetime = (tokens.expires_in ?? Number.POSITIVE_INFINITY) * SECOND;
  const expiresSoon = Date.now() > issuedAt + lifetime - Math.min(limits.oauth.refreshAhead, lifetime / 2);
  return tokens.refresh_token !== undefined && (expiresSoon || tokens.access_token === refused);
}

/** A server's access token. It is read for each request, so that `login` and `logout` apply to live sessions. */
export class AccessTokens {
  constructor(
    private readonly entry: Entry,
    private readonly onSecret: (secret: string) => void,
  ) {}

  /** `refused` is a token that the server has just turned down. */
  async current(refused?: string): Promise<string | undefined> {
    let signIn = await readSignIn(this.entry);
    // Under a lock, because a refresh token may work only once and other hub processes share it.
    if (signIn && needsRefresh(signIn, refused)) signIn = await withLock('tokens', () => this.refresh(refused));
    if (signIn) this.onSecret(signIn.tokens.access_token);
    return signIn?.tokens.access_token;
  }

  private async refresh(refused: string | undefined): Promise<SignIn | undefined> {
    const signIn = await readSignIn(this.entry);
    if (!signIn || !needsRefresh(signIn, refused)) return signIn;
    const { discovery, client, tokens: old } = signIn;
    const tokens = await refreshAuthorization(discovery.authorizationServerUrl, {
      metadata: discovery.authorizationServerMetadata,
      clientInformation: client,
      refreshToken: old.refresh_token ?? '',
      resource: discovery.resourceMetadata?.resource,
      fetchFn: oauthFetch,
    }).catch(() => undefined);
    // After a failed refresh the old token may still work. If not, the server's refusal tells the user to sign in.
    if (!tokens) return signIn;
    const renewed = { ...signIn, tokens, issuedAt: Date.now() };
    await saveSignIn(this.entry.name, renewed);
    return renewed;
  }
}
