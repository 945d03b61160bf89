import { Pairing } from '../../allowlist/pairing.ts';
import { Trust } from '../../allowlist/trust.ts';
import { errorMessage } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import { type BridgeInfo, bridgeLockName } from '../../daemon/control.ts';
import { tryLock, withLock } from '../../state/lock.ts';
import { loadIdentity } from '../../tickets/identity.ts';
import type { Protocol } from '../../transports/channel.ts';
import { acceptPeers } from '../../transports/iroh/accept.ts';
import { closeEndpoint, delegatedAlpn, plainAlpn } from '../../transports/iroh/endpoint.ts';
import { openHost } from '../../transports/iroh/host.ts';
import { heading, RELAY_NOTICES, ticketLines } from '../banner.ts';
import type { BridgeFlags } from '../commands/bridge.ts';
import { print, printJson } from '../terminal.ts';
import { type Door, type DoorContext, nameInUse } from './door.ts';

export async function open(protocol: Protocol, flags: BridgeFlags, context: DoorContext): Promise<Door> {
  const { name = protocol, relay, bind } = flags;
  const { report } = context;
  // `iroh pair` borrows an idle identity for a moment, and holds the outer lock while it does.
  const lock = await withLock(`identity-${name}`, () => tryLock(bridgeLockName('iroh', name)));
  if (!lock) throw nameInUse(name);
  const identity = await loadIdentity(name);
  const host = await openHost({ name, identity, relay, bind, alpns: [plainAlpn(protocol), delegatedAlpn(protocol)] });
  const trust = new Trust({ name, nodeId: identity.nodeId }, report);
  const askOwner = process.stdin.isTTY ? (await import('./ask-owner.ts')).askOwner : undefined;
  const pairing = new Pairing(trust, name, askOwner, report);
  void acceptPeers(host.endpoint, {
    ...context,
    protocol,
    maxMessage: flags.maxMessage ?? limits.message.size,
    isExpected: (nodeId) => trust.judge(nodeId).allowed,
  });

  async function show(event: 'ready' | 'online', info: BridgeInfo): Promise<void> {
    const address = host.address();
    if (flags.json) return printJson({ event, ...info, ...address });
    const opening = event === 'ready' ? heading(info) : ['', 'A relay has answered. The app can use this ticket:', ''];
    print(...opening, ...(await ticketLines(protocol, address)));
  }

  const remember = (): Promise<void> =>
    host.remember().catch((error) => report({ type: 'problem', problem: errorMessage(error) }));

  async function announce(info: BridgeInfo): Promise<void> {
    // A ticket is good for the next start only once its ports are stored.
    await Promise.all([host.ready, remember()]);
    const { relay: atFirst } = host.address();
    await show('ready', info);
    await host.settled;
    void host.online.then(remember);
    if (host.address().relay !== 'unreachable') return;
    if (atFirst !== 'unreachable') report({ type: 'problem', problem: RELAY_NOTICES.unreachable ?? '' });
    void host.online.then(() => show('online', info));
  }

  return {
    name,
    lock,
    gate: { admit: pairing.admit.bind(pairing), check: trust.check.bind(trust), watch: trust.watch.bind(trust) },
    refreshAccount: () => trust.account.refresh(0),
    status: () => ({ address: host.address().ticket, iroh: host.address(), account: trust.account.status }),
    announce: (info) => within(limits.iroh.nearbyRelay, announce(info)).then(() => trust.start()),
    close: () => closeEndpoint(host.endpoint),
  };
}
