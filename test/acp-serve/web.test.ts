import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { isPublicAddress } from '../../src/acp-serve/web/address.ts';
import { fetchPage } from '../../src/acp-serve/web/fetch-page.ts';
import { serve } from '../support/http.ts';

test('the address rule', () => {
  const closed =
    `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.8 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:8.8.8.8 64:ff9b::7f00:1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fe80::1 fec0::1
    ff02::1 2606:4700::1%eth0 0177.0.0.1 example.com`.split(/\s+/);
  const open = ['8.8.8.8', '172.32.0.1', '2606:4700::1111'];
  expect([...closed, ...open].filter(isPublicAddress)).toEqual(open);
});

// These treat the test's own loopback server as the public internet.
function fetchLocal(url: string, policy = {}) {
  const allowsAddress = (address: string) => address === '127.0.0.1' || address === '::1';
  return fetchPage(url, { allowsAddress, permit: async () => {}, signal: new AbortController().signal, ...policy });
}

test.each([
  ['text/html; charset=Shift_JIS', ''],
  ['text/html', '<meta charset="shift_jis">'],
])('HTML in its declared charset becomes Markdown (%s)', async (type, meta) => {
  const page = Buffer.from(
    `<!DOCTYPE html>${meta}<script>x()</script><h1>\x93\x8c\x8b\x9e</h1><a href="/a">link</a>`,
    'latin1',
  );
  const { url } = await serve((_, response) => response.writeHead(200, { 'content-type': type }).end(page));
  expect(await fetchLocal(url)).toBe('# 東京\n\n[link](/a)');
});

test('each redirect is judged, and each new host is asked about', async () => {
  const visits = [];
  const inner = await serve((request, response) => response.end(`visit ${visits.push(request.url)}`));
  const outer = await serve((_, response) =>
    response.writeHead(302, { location: `http://localhost:${inner.port}/` }).end(),
  );
  const asked = [];
  const permit = async ({ host }) => void asked.push(host);
  await expect(fetchLocal(outer.url, { permit, allowsAddress: () => asked.length < 2 })).rejects.toThrow(
    'not a public address',
  );
  expect([asked, visits]).toEqual([[`127.0.0.1:${outer.port}`, `localhost:${inner.port}`], []]);
  expect(await fetchLocal(outer.url)).toBe('visit 1');
});

test('redirects, decompressed size and types are bounded, and a cancel ends a stalled fetch', async () => {
  const cancel = new AbortController();
  const { url } = await serve(({ url: path }, response) => {
    if (path === '/loop') response.writeHead(302, { location: '/loop' }).end();
    else if (path === '/large') {
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(6 << 20, 'a')));
    } else if (path === '/image') response.writeHead(200, { 'content-type': 'image/png' }).end();
    else response.write('start', () => cancel.abort());
  });
  await expect(fetchLocal(`${url}/loop`)).rejects.toThrow('more than 5 times');
  await expect(fetchLocal(`${url}/large`)).rejects.toThrow('over 5 MiB');
  await expect(fetchLocal(`${url}/image`)).rejects.toThrow('not text');
  await expect(fetchLocal(`${url}/stall`, { signal: cancel.signal })).rejects.toThrow('aborted');
});
