import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

/** An HTTP server on loopback that ends with the test. */
export async function serve(listener: RequestListener, port = 0) {
  const server = createServer(listener).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => new Promise<void>((closed) => server.close(() => closed()).closeAllConnections());
  onTestFinished(stop);
  const address = server.address() as AddressInfo;
  return { server, stop, port: address.port, url: `http://127.0.0.1:${address.port}` };
}

export function sendJson(response, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
