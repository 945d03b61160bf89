import type { Endpoint } from '@number0/iroh';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { delay, within } from '../../base/wait.ts';
import { readBytes, writePrivate } from '../../state/files.ts';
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
  relay: 'online' | 'connecting' | 'unreachable' | 'off';
}

/** An endpoint under a bridge's own identity. The caller must hold that identity's lock. */
export interface Host {
  endpoint: Endpoint;
  address(): HostAddress;
  /** Settles when the address is worth printing. */
  ready: Promise<void>;
  /** Settles when a relay has answered, or none is going to soon. */
  settled: Promise<void>;
  /** Settles when a relay has answered, which may be never. */
  online: Promise<void>;
  /** After `online`: keeps the address's `relay` up to date, and calls back on each change. */
  followRelay(onChange: (isOnline: boolean) => void): Promise<void>;
  /** Stores the ports and the relay for the next start. */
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
  // The file is only a cache, so damage to it is no reason to refuse.
  const readStored = (): string => readBytes(socketsFile)?.toString() ?? '';
  const stored = readStored();
  const previous = stored.match(/^[^/\s]+:\d+$/gm) ?? [];
  // A relay of the user's own is the only one there is, so the ticket can name it before it has answered.
  const ownRelay = options.relay instanceof URL ? options.relay.href : undefined;
  const hasAnsweredBefore = ownRelay !== undefined && stored.split('\n').includes(ownRelay);
  const endpoint = await bindFirstFree(options, socketChoices(options.bind, previous));
  let relay: HostAddress['relay'] = options.relay === 'off' ? 'off' : 'connecting';
  const online = endpoint.online().then(() => {
    relay = 'online';
  });
  const settled = within(relay === 'off' ? 0 : limits.iroh.firstRelay, online).then(() => {
    if (relay === 'connecting') relay = 'unreachable';
  });
  return {
    endpoint,
    online,
    settled,
    ready: relay === 'off' || hasAnsweredBefore ? Promise.resolve() : settled,
    address: () => {
      const own = fromEndpointAddr(endpoint.addr());
      const address = { ...own, relayUrl: own.relayUrl ?? ownRelay };
      return { ...address, ticket: formatTicket(address), relay };
    },
    followRelay: async (onChange) => {
      // The binding tells whether the relay is connected only by whether `online` settles.
      while (!endpoint.isClosed()) {
        const connected = endpoint.online().then(() => true);
        if (!(await within(limits.iroh.relayCheck, connected))) {
          relay = 'unreachable';
          onChange(false);
          await connected;
          relay = 'online';
          onChange(true);
        }
        await delay(limits.iroh.relayCheck);
      }
    },
    remember: async () => {
      const answered = relay === 'online' || hasAnsweredBefore ? ownRelay : undefined;
      const text = `${[...endpoint.boundSockets(), ...(answered ? [answered] : [])].join('\n')}\n`;
      if (text !== readStored()) await writePrivate(socketsFile, text);
    },
  };
}
