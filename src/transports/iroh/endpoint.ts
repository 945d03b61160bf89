import type { Endpoint } from '@number0/iroh';
import { errorMessage, UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import { iroh } from '../../tickets/binding.ts';
import type { Protocol } from '../channel.ts';
import { textToNumbers, toNumbers } from './bytes.ts';

/** n0's public relays and DNS, no relay at all, or one of the user's own. Only the first contacts n0. */
export type Relay = 'n0' | 'off' | URL;

export interface EndpointOptions {
  /** A throwaway key if there is none. */
  secretKey?: Buffer;
  relay: Relay;
  sockets?: readonly string[];
  alpns?: readonly string[];
}

export const plainAlpn = (protocol: Protocol): string => `thunderbolt/${protocol}/0`;
export const delegatedAlpn = (protocol: Protocol): string => `thunderbolt/${protocol}/delegated/0`;
export const resumableAlpn = (protocol: Protocol): string => `thunderbolt/${protocol}/resumable/0`;

/** The root cause in one of the binding's errors, which come with Rust's source paths and backtraces. */
export function bindingProblem(error: unknown): string {
  const [text = ''] = errorMessage(error).split(/\s*Stack backtrace/i);
  return (text.trim().split('\n').at(-1) ?? '').replace(/^\s*(?:\d+: )?| \(\S+\.rs:[\d:]+\)/g, '');
}

export async function bindEndpoint({ secretKey, relay, sockets = [], alpns = [] }: EndpointOptions): Promise<Endpoint> {
  const { Endpoint, RelayMode } = iroh();
  const builder = Endpoint.builder();
  if (relay === 'n0') builder.applyN0();
  else {
    builder.applyMinimal();
    builder.relayMode(relay === 'off' ? RelayMode.disabled() : RelayMode.customFromUrls([relay.href]));
  }
  if (secretKey) builder.secretKey(toNumbers(secretKey));
  builder.alpns(alpns.map(textToNumbers));
  try {
    for (const socket of sockets) builder.bindAddr(socket);
    return await builder.bind();
  } catch (error) {
    throw new UserError(
      `Cannot open UDP ${sockets.join(' and ') || 'sockets'}: ${bindingProblem(error)}.`,
      "Give --bind a free port on one of this machine's addresses.",
      { cause: error },
    );
  }
}

export async function closeEndpoint(endpoint: Endpoint): Promise<void> {
  await within(limits.iroh.close, endpoint.close());
}
