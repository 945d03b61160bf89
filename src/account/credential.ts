import { UserError } from '../base/errors.ts';
import { isConfidential } from '../base/http.ts';
import { readText, removeTree, writePrivate } from '../state/files.ts';
import { statePath } from '../state/paths.ts';

/** A token, with the one backend that it may be sent to. */
export interface Credential {
  kind: 'personal' | 'sign-in';
  token: string;
  backend: string;
}

const authPath = (): string => statePath('auth.json');

/** The backend's base, ending in `/v1`. Throws if a token could be overheard on the way there. */
export function parseBackend(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url && isConfidential(url)) {
    return `${url.origin}${url.pathname.replace(/(?:\/v1)?\/*$/, '')}/v1`;
  }
  throw new UserError(
    `The backend "${text}" is neither https nor on this machine.`,
    'Set THUNDERBOLT_CLOUD_URL to an https URL.',
  );
}

export function configuredBackend(): string {
  return parseBackend(process.env.THUNDERBOLT_CLOUD_URL?.trim() || 'http://localhost:8000/v1');
}

/** A header with other characters would be refused by fetch, in an error that quotes it. */
const isToken = (token: unknown): token is string => typeof token === 'string' && /^[!-~]+$/.test(token);

function readSignIn(): Credential | undefined {
  const text = readText(authPath());
  if (text === undefined) return undefined;
  let stored: { token?: unknown; cloudUrl?: unknown } | undefined;
  try {
    stored = JSON.parse(text);
  } catch {
    // The parser's message quotes the file, token and all.
  }
  if (!isToken(stored?.token) || typeof stored.cloudUrl !== 'string') {
    throw new UserError(`${authPath()} is damaged.`, 'Run `thunderbolt login` again.');
  }
  return { kind: 'sign-in', token: stored.token, backend: parseBackend(stored.cloudUrl) };
}

export function readCredential(): Credential | undefined {
  const token = process.env.THUNDERBOLT_TOKEN?.trim();
  if (!token) return readSignIn();
  if (!isToken(token)) throw new UserError('THUNDERBOLT_TOKEN has spaces or unusual characters.', 'Copy it again.');
  return { kind: 'personal', token, backend: configuredBackend() };
}

export function saveSignIn(token: string, backend: string): Promise<void> {
  return writePrivate(authPath(), `${JSON.stringify({ token, cloudUrl: backend }, null, 2)}\n`);
}

/** Whether there was one. */
export function deleteSignIn(): boolean {
  const existed = readText(authPath()) !== undefined;
  removeTree(authPath());
  return existed;
}
