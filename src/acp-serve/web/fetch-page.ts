import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { Agent, fetch, type Response } from 'undici';
import { UserError } from '../../base/errors.ts';
import { networkProblem } from '../../base/http.ts';
import { formatDuration, formatSize } from '../../base/units.ts';
import { unlessAborted } from '../../base/wait.ts';
import { limits } from '../limits.ts';
import { pageText } from './page-text.ts';

export interface FetchPolicy {
  allowsAddress(address: string): boolean;
  /** Throws unless the host may be contacted. Called before the DNS look-up, which can itself leak data. */
  permit(url: URL): Promise<void>;
  signal: AbortSignal;
}

type Answer = { text: string } | { location: string };

const HEADERS = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.8', 'user-agent': 'thunderbolt' };

function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new UserError(`"${text}" cannot be fetched.`, 'Give an http or https URL without a user name.');
}

function requireAllowed({ host }: URL, addresses: readonly string[], { allowsAddress }: FetchPolicy): void {
  if (!addresses.every(allowsAddress)) {
    throw new UserError(`${host} is not a public address.`, 'Only public ones can be fetched.');
  }
}

/** Reads the body up to the size limit, which applies to the bytes after decompression. */
async function readBody({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > limits.fetch.size) {
      throw new UserError(`The page is over ${formatSize(limits.fetch.size)}.`, 'Try a smaller one.');
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Connects to the addresses that were checked, so that a second look-up cannot give others. */
async function request(url: URL, addresses: LookupAddress[], signal: AbortSignal): Promise<Answer> {
  const dispatcher = new Agent({
    connect: { autoSelectFamily: true, lookup: (_name, _options, found) => found(null, addresses) },
  });
  try {
    const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: 'manual' });
    const location = response.headers.get('location');
    if (location && response.status >= 300 && response.status < 400) return { location };
    if (!response.ok) throw new UserError(`${url.host} answered HTTP ${response.status}.`, 'Check the URL.');
    return { text: pageText(await readBody(response), response.headers.get('content-type') ?? '') };
  } finally {
    void dispatcher.destroy();
  }
}

async function visit(url: URL, policy: FetchPolicy): Promise<Answer> {
  // The URL parser has already turned every spelling of an IP address into its plain form.
  const name = url.hostname.replace(/^\[|\]$/g, '');
  if (/^[\d.]+$|:/.test(name)) requireAllowed(url, [name], policy);
  await policy.permit(url);
  const deadline = AbortSignal.timeout(limits.fetch.time);
  const signal = AbortSignal.any([policy.signal, deadline]);
  try {
    const addresses = (await unlessAborted(signal, lookup(name, { all: true }))) ?? [];
    signal.throwIfAborted();
    requireAllowed(
      url,
      addresses.map(({ address }) => address),
      policy,
    );
    return await request(url, addresses, signal);
  } catch (error) {
    if (error instanceof UserError) throw error;
    const problem = deadline.aborted ? `no full answer in ${formatDuration(limits.fetch.time)}` : networkProblem(error);
    throw new UserError(`Cannot fetch from ${url.host} (${problem}).`, 'Check the URL, or try later.');
  }
}

/** Fetches a page as text. Every redirect is checked like the first address. */
export async function fetchPage(address: string, policy: FetchPolicy): Promise<string> {
  const permitted = new Set<string>();
  const permit = async (url: URL): Promise<void> => {
    if (!permitted.has(url.host)) await policy.permit(url);
    permitted.add(url.host);
  };
  let url = parseUrl(address);
  for (let redirects = 0; redirects <= limits.fetch.redirects; redirects++) {
    const answer = await visit(url, { ...policy, permit });
    if ('text' in answer) return answer.text;
    url = parseUrl(answer.location, url);
  }
  throw new UserError(`The URL redirects more than ${limits.fetch.redirects} times.`, 'Try another source.');
}
