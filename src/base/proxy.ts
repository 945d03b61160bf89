import { EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';

const dispatcher = new EnvHttpProxyAgent();

export function fetchThroughProxy(url: string | URL | Request, init: RequestInit): Promise<Response> {
  // Node and undici each declare the same interface.
  return (undiciFetch as unknown as typeof fetch)(url, { ...init, dispatcher: dispatcher as never });
}
