import { existsSync, readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { Agent, EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';

// A fetch that honours the usual variables for proxies and private certificate authorities, which Node's own ignores.

const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
const bundles = [SSL_CERT_FILE, NODE_EXTRA_CA_CERTS].filter((path): path is string => existsSync(path ?? ''));
const tls = SSL_CERT_FILE ? { ca: [...rootCertificates, ...bundles.map((path) => readFileSync(path, 'utf8'))] } : {};
/** Callers have deadlines of their own, which can be longer than the library's five minutes. */
const options = { headersTimeout: 0, bodyTimeout: 0, connect: tls };
const direct = new Agent(options);
const proxied = new EnvHttpProxyAgent({ ...options, requestTls: tls, proxyTls: tls });

export function fetchWithSettings(
  url: string | URL | Request,
  init: RequestInit,
  mayUseProxy: boolean,
): Promise<Response> {
  // Node and undici each declare the same interface.
  return (undiciFetch as unknown as typeof fetch)(url, {
    ...init,
    dispatcher: (mayUseProxy ? proxied : direct) as never,
  });
}
