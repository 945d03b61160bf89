import { UserError } from '../base/errors.ts';
import { isConfidential } from '../base/http.ts';
import { readText, removeTree, writePrivate } from '../state/files.ts';
import { parseJson } from '../state/json-file.ts';
import { statePath } from '../state/paths.ts';

/** A token, with the one backend that it may be sent to. */
export interface Credential {
  kind: 'personal' | 'sign-in';
  token: string;
  backend: string;
}

export const HOSTED_BACKEND = 'https://api.thunderbolt.io/v1';

const authPath = (): string => statePath('auth.json');

/** The backend's base, ending in `/v1`. Throws if a token could be overheard on the way there. */
export function parseBackend(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url && isConfidential(url)) {
    return `${url.origin}${url.pathname.replace(/(?:\/v1)?\/*$/, '')}/v1`;
  }
  throw new UserError(
    `The backend "${text}" is neither https nor on this machine.`,
    'Give an https URL, in `login --url` or THUNDERBOLT_CLOUD_URL.',
  );
}

function backendFromEnvironment(): string | undefined {
  const url = process.env.THUNDERBOLT_CLOUD_URL?.trim();
  return url ? parseBackend(url) : undefined;
}

/** A header with other characters would be refused by fetch, in an error that quotes it. */
const isToken = (token: unknown): token is string => typeof token === 'string' && /^[!-~]+$/.test(token);

/** The stored sign-in, with the backend that issued it, whatever the environment names. */
export function readSignIn(): Credential | undefined {
  const text = readText(authPath());
  if (text === undefined) return undefined;
  const remedy = 'Run `thunderbolt logout`, then sign in again.';
  const stored = parseJson(text, authPath(), remedy) as { token?: unknown; cloudUrl?: unknown } | null;
  if (!isToken(stored?.token) || typeof stored.cloudUrl !== 'string') {
    throw new UserError(`${authPath()} is damaged.`, remedy);
  }
  return { kind: 'sign-in', token: stored.token, backend: parseBackend(stored.cloudUrl) };
}

/** THUNDERBOLT_TOKEN, or else the stored sign-in. */
export function readCredential(): Credential | undefined {
  const token = process.env.THUNDERBOLT_TOKEN?.trim();
  if (!token) return readSignIn();
  if (!isToken(token)) throw new UserError('THUNDERBOLT_TOKEN has spaces or unusual characters.', 'Copy it again.');
  const backend = backendFromEnvironment();
  // A token does not say who issued it, and a guess could hand a self-hosted backend's token to someone else.
  if (!backend) {
    throw new UserError(
      'THUNDERBOLT_TOKEN is not used, because nothing names its backend.',
      `Set THUNDERBOLT_CLOUD_URL to the backend that issued it; the hosted one is ${HOSTED_BACKEND}.`,
    );
  }
  return { kind: 'personal', token, backend };
}

/** Where `login` signs in. Someone who signs in again stays with their backend unless they name another. */
export function backendForLogin(url: string | undefined): string {
  if (url !== undefined) return parseBackend(url);
  return backendFromEnvironment() ?? readSignIn()?.backend ?? HOSTED_BACKEND;
}

export function saveSignIn(token: string, backend: string): Promise<void> {
  return writePrivate(authPath(), `${JSON.stringify({ token, cloudUrl: backend }, null, 2)}\n`);
}

export function deleteSignIn(): void {
  removeTree(authPath());
}
