import { errorMessage } from './errors.ts';

export function isLoopback({ hostname }: URL): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Fetch says only "fetch failed", and keeps the reason in `cause`. */
export function networkProblem(error: unknown): string {
  const { cause, errors } = error as { cause?: unknown; errors?: unknown[] };
  const deeper = cause ?? errors?.[0];
  return deeper instanceof Error ? networkProblem(deeper) : errorMessage(error);
}

/**
 * For requests that carry a credential. It follows no redirect, which could lead the credential elsewhere, and it
 * honours the usual proxy variables, which Node's own fetch ignores.
 */
export async function fetchWithoutRedirects(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { https_proxy, HTTPS_PROXY, http_proxy, HTTP_PROXY } = process.env;
  const options: RequestInit = { ...init, redirect: 'manual' };
  const hasProxy = https_proxy || HTTPS_PROXY || http_proxy || HTTP_PROXY;
  if (!hasProxy || isLoopback(new URL(url instanceof Request ? url.url : url))) return fetch(url, options);
  return (await import('./proxy.ts')).fetchThroughProxy(url, options);
}
