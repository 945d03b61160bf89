import { errorMessage } from './errors.ts';

export function isLoopback({ hostname }: URL): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Whether a credential can go there without being overheard. */
export function isConfidential(url: URL): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url));
}

/** Fetch says only "fetch failed", and keeps the reason in `cause`. */
export function networkProblem(error: unknown): string {
  const { cause, errors } = error as { cause?: unknown; errors?: unknown[] };
  const deeper = cause ?? errors?.[0];
  return deeper instanceof Error ? networkProblem(deeper) : errorMessage(error);
}

/** For requests that carry a credential, which a redirect could lead elsewhere. */
export async function fetchWithoutRedirects(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { fetchWithSettings } = await import('./network-settings.ts');
  const isLocal = isLoopback(new URL(url instanceof Request ? url.url : url));
  return fetchWithSettings(url, { ...init, redirect: 'manual' }, !isLocal);
}
