import * as z from 'zod/v4';
import { limits } from '../limits.ts';
import { defineTool } from './tool.ts';

export const webfetch = defineTool({
  name: 'webfetch',
  kind: 'fetch',
  description: 'Fetches a public http or https URL. HTML comes back as Markdown.',
  input: z.object({ url: z.string() }),
  title: ({ url }) => `Fetch ${url}`,
  async run({ url }, { permit, signal }) {
    const [{ fetchPage }, { isPublicAddress }] = await Promise.all([
      import('../web/fetch-page.ts'),
      import('../web/address.ts'),
    ]);
    const text = await fetchPage(url, {
      signal,
      allowsAddress: isPublicAddress,
      permit: ({ host, href }) => permit({ kind: 'fetch', scope: `fetches from ${host}` }, { title: `Fetch ${href}` }),
    });
    // The offset travels in the URL's fragment: the tool has no other argument, and servers never see a fragment.
    const [address, fragment = ''] = url.split('#');
    const start = Number(/^offset=(\d+)$/.exec(fragment)?.[1] ?? 0);
    const end = start + limits.output.size;
    const more =
      end < text.length ? `\n[Cut at ${end} of ${text.length} characters. Continue with ${address}#offset=${end}]` : '';
    return { text: (text.slice(start, end) || '[There is no text here.]') + more };
  },
});
