import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { UserError } from '../../base/errors.ts';
import { formatDuration } from '../../base/units.ts';
import { deferred, within } from '../../base/wait.ts';
import { limits } from '../limits.ts';

export interface Callback {
  url: string;
  state: string;
  /** Waits for the browser to come back, and gives the authorization code. */
  code(): Promise<string>;
  close(): void;
}

/** A page on loopback that the browser is sent back to. Only a visit with our `state` counts. */
export async function openCallback(): Promise<Callback> {
  const state = randomBytes(24).toString('base64url');
  const visit = deferred<URLSearchParams>();
  const server = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
    const isOurs = query.get('state') === state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' });
    response.end(
      isOurs ? 'You can close this page and return to the terminal.' : 'This is not the sign-in that is awaited.',
      () => isOurs && visit.resolve(query),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    state,
    async code() {
      const query = await within(limits.oauth.callback, visit.promise);
      const code = query?.get('code');
      if (code) return code;
      const cause = query
        ? `was refused (${query.get('error')})`
        : `was not finished in ${formatDuration(limits.oauth.callback)}`;
      throw new UserError(`The sign-in ${cause}.`, 'Run the command again.');
    },
    close: () => void server.close(),
  };
}
