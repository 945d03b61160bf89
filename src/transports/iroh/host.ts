import type { Endpoint } from '@number0/iroh';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import { readText, writePrivate } from '../../state/files.ts';
import { statePath } from '../../state/paths.ts';
import type { Identity } from '../../tickets/identity.ts';
import { formatTicket, fromEndpointAddr, type PeerAddress } from '../../tickets/ticket.ts';
import { bindEndpoint, type Relay } from './endpoint.ts';
import { type BindAddress, socketChoices } from './sockets.ts';

export interface HostOptions {
  name: string;
  identity: Identity;
  relay: Relay;
  bind: BindAddress | undefined;
  alpns: readonly string[];
}

export interface HostAddress extends PeerAddress {
  ticket: string;
  relay: 'online' | 'unreachable' | 'off';
}

/** An endpoint under a bridge's own identity. The caller must hold that identity's lock. */
export interface Host {
  endpoint: Endpoint;
  address(): HostAddress;
  /** Settles when the address is worth printing: a relay has answered, or none is going to soon. */
  ready: Promise<unknown>;
  /** Settles when a relay has answered, which may be never. */
  online: Promise<void>;
  /** Stores the ports for the next start. */
  remember(): Promise<void>;
}

async function bindFirstFree({ identity, relay, alpns }: HostOptions, choices: string[][]): Promise<Endpoint> {
  let failure: unknown;
  for (const sockets of choices) {
    try {
      return await bindEndpoint({ secretKey: identity.secretKey, relay, alpns, sockets });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      failure = error;
    }
  }
  throw failure;
}

export async function openHost(options: HostOptions): Promise<Host> {
  const socketsFile = statePath('iroh', `sockets-${options.name}`);
  const previous = readText(socketsFile)?.match(/\S+:\d+/g) ?? [];
  const endpoint = await bindFirstFree(options, socketChoices(options.bind, previous));
  let relay: HostAddress['relay'] = options.relay === 'off' ? 'off' : 'unreachable';
  const online = endpoint.online().then(() => {
    relay = 'online';
  });
  return {
    endpoint,
    online,
    ready: relay === 'off' ? Promise.resolve() : within(limits.iroh.firstRelay, online),
    address: () => {
      const address = fromEndpointAddr(endpoint.addr());
      return { ...address, ticket: formatTicket(address), relay };
    },
    remember: async () => {
      const sockets = endpoint.boundSockets().join('\n');
      if (sockets !== previous.join('\n')) await writePrivate(socketsFile, `${sockets}\n`);
    },
  };
}
