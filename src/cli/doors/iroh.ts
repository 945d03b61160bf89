import { Trust } from '../../allowlist/trust.ts';
import { errorMessage, UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import { type BridgeStatus, bridgeLockName } from '../../daemon/control.ts';
import { tryLock, withLock } from '../../state/lock.ts';
import { loadIdentity } from '../../tickets/identity.ts';
import type { Protocol } from '../../transports/channel.ts';
import { acceptPeers } from '../../transports/iroh/accept.ts';
import { closeEndpoint, delegatedAlpn, plainAlpn } from '../../transports/iroh/endpoint.ts';
import { openHost } from '../../transports/iroh/host.ts';
import { heading, ticketLines } from '../banner.ts';
import type { BridgeFlags } from '../commands/bridge.ts';
import { print, printJson } from '../terminal.ts';
import { type Door, type DoorEvents, nameInUse } from './door.ts';

export async function open(protocol: Protocol, flags: BridgeFlags, events: DoorEvents): Promise<Door> {
  if (flags.tokenFile) throw new UserError('An iroh bridge has no token.', '--token-file goes with --transport wss.');
  const { name = protocol, relay, bind } = flags;
  // `iroh pair` borrows an idle identity for a moment, and holds the outer lock while it does.
  const lock = await withLock(`identity-${name}`, () => tryLock(bridgeLockName('iroh', name)));
  if (!lock) throw nameInUse(name);
  const identity = await loadIdentity(name);
  const host = await openHost({ name, identity, relay, bind, alpns: [plainAlpn(protocol), delegatedAlpn(protocol)] });
  const trust = new Trust(name, events.onProblem);
  void acceptPeers(host.endpoint, {
    ...events,
    protocol,
    maxMessage: flags.maxMessage ?? limits.message.size,
    isExpected: (nodeId) => trust.judge(nodeId).allowed,
  });

  async function show(event: 'ready' | 'online', { iroh: _, ...status }: BridgeStatus): Promise<void> {
    const address = host.address();
    if (flags.json) return printJson({ event, ...status, ...address });
    const opening =
      event === 'ready' ? heading(status) : ['', 'A relay has answered. The app can use this ticket:', ''];
    print(...opening, ...(await ticketLines(protocol, address)));
  }

  async function announce(status: () => BridgeStatus): Promise<void> {
    // A ticket is good for the next start only once its ports are stored.
    await Promise.all([host.ready, host.remember().catch((error) => events.onProblem(errorMessage(error)))]);
    if (host.address().relay === 'unreachable') void host.online.then(() => show('online', status()));
    await show('ready', status());
  }

  return {
    name,
    lock,
    trust,
    address: () => ({ iroh: host.address() }),
    announce: (status) => within(limits.iroh.nearbyRelay, announce(status)),
    close: () => closeEndpoint(host.endpoint),
  };
}
