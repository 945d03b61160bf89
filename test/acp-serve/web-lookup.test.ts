import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fetchPage } from '../../src/acp-serve/web/fetch-page.ts';
import { serve } from '../support/http.ts';

// A test cannot give a name records of its own, so the look-up that is judged is scripted. Any other is the system's.
vi.mock('node:dns/promises', () => ({ lookup: vi.fn() }));

const [PUBLIC, PRIVATE] = ['127.0.0.2', '127.0.0.1'];

/** Fetches from `localhost`, where one server counts as public and another, on the same port, as private. */
async function fetchResolvedTo(...addresses: string[]) {
  const visits = [];
  const answer = (request, response) => response.end(`${visits.push(request.socket.localAddress)}`);
  const { port } = await serve(answer);
  const publicServer = createServer(answer).listen(port, PUBLIC);
  onTestFinished(() => publicServer.close().closeAllConnections());
  await once(publicServer, 'listening');
  vi.mocked(lookup).mockResolvedValue(addresses.map((address) => ({ address, family: 4 })));
  const policy = {
    allowsAddress: (address: string) => address === PUBLIC,
    permit: async () => {},
    signal: new AbortController().signal,
  };
  const outcome = await fetchPage(`http://localhost:${port}/`, policy).catch(({ message }) => message);
  return { outcome, visits };
}

// Elsewhere, loopback has the one address.
describe.runIf(process.platform === 'linux')('webfetch', () => {
  test.each([
    [PUBLIC, PRIVATE],
    [PRIVATE, PUBLIC],
  ])('refuses a name with one private address among others (%s, %s)', async (...addresses) => {
    expect(await fetchResolvedTo(...addresses)).toEqual({
      outcome: expect.stringContaining('not a public address'),
      visits: [],
    });
  });

  test('connects to the address that it judged, though a second look-up would give another', async () => {
    expect(await fetchResolvedTo(PUBLIC)).toEqual({ outcome: '1', visits: [PUBLIC] });
  });
});
