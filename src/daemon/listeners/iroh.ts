import { type Owner, Pairing } from '../../allowlist/pairing.ts';
import { Trust } from '../../allowlist/trust.ts';
import { errorMessage } from '../../base/errors.ts';
import { admitAllowedDevices } from '../../bridge/admission.ts';
import { tryLock, withLock } from '../../state/lock.ts';
import { loadIdentity } from '../../tickets/identity.ts';
import { type NodeId, shortId } from '../../tickets/node-id.ts';
import { acceptPeers } from '../../transports/iroh/accept.ts';
import { closeEndpoint, delegatedAlpn, plainAlpn, resumableAlpn } from '../../transports/iroh/endpoint.ts';
import { type Host, openHost } from '../../transports/iroh/host.ts';
import type { MessageBudget } from '../../transports/message-budget.ts';
import type { BridgeConfig, IrohConfig } from '../config.ts';
import { type BridgeInfo, bridgeLockName } from '../control.ts';
import type { Report } from '../events.ts';
import { type Listener, nameInUse } from './listener.ts';

/** Reports the ticket, and from then on each time that the relay is lost or answers. */
async function reportAddress(host: Host, info: BridgeInfo, report: Report): Promise<void> {
  const remember = (): Promise<void> =>
    host.remember().catch((error) => report({ type: 'problem', problem: errorMessage(error) }));
  // A ticket is good for the next start only once its ports are stored.
  await Promise.all([host.ready, remember()]);
  const { relay: atFirst } = host.address();
  report({ type: 'ready', info, address: { transport: 'iroh', ...host.address() } });
  await host.settled;
  const isLate = host.address().relay === 'unreachable';
  if (isLate && atFirst !== 'unreachable') report({ type: 'relay', isOnline: false });
  await host.online;
  if (isLate) report({ type: 'online', info, address: host.address() });
  await remember();
  await host.followRelay((isOnline) => report({ type: 'relay', isOnline }));
}

function describePause(trust: Trust, nodeId: NodeId, isPaused: boolean): string {
  const verdict = trust.judge(nodeId);
  const who = (verdict.allowed && verdict.label) || `device ${shortId(nodeId)}`;
  return `Session of ${who} ${isPaused ? 'is suspended: its connection is lost' : 'resumed'}.`;
}

export async function openIrohListener(
  { protocol, name = protocol }: BridgeConfig,
  config: IrohConfig,
  budget: MessageBudget,
  report: Report,
  owner: Owner | undefined,
): Promise<Listener> {
  // `iroh pair` uses the key of a stopped bridge for a moment, and holds the outer lock while it does.
  const lock = await withLock(`identity-${name}`, () => tryLock(bridgeLockName('iroh', name)));
  if (!lock) throw nameInUse(name);
  const relay = config.relay === 'n0' || config.relay === 'off' ? config.relay : new URL(config.relay);
  const alpns = [plainAlpn(protocol), delegatedAlpn(protocol), resumableAlpn(protocol)];
  const host = await loadIdentity(name)
    .then((identity) => openHost({ name, identity, relay, bind: config.bind, alpns }))
    .catch((error) => {
      lock.release();
      throw error;
    });
  const trust = new Trust({ name, nodeId: host.address().nodeId }, report);
  return {
    name,
    lock,
    trust,
    admission: admitAllowedDevices(trust, new Pairing(trust, name, owner, report)),
    start: async (info, events) => {
      const isExpected = (nodeId: string): boolean => trust.judge(nodeId).allowed;
      const onPause = (nodeId: NodeId, isPaused: boolean): void =>
        report({ type: 'notice', notice: describePause(trust, nodeId, isPaused) });
      void acceptPeers(host.endpoint, { ...events, protocol, budget, isExpected, onPause });
      void reportAddress(host, info, report);
      trust.start();
    },
    status: () => ({
      address: host.address().ticket,
      iroh: host.address(),
      account: trust.account.status,
      unstoredRevocations: trust.unstoredRevocations,
    }),
    close: () => closeEndpoint(host.endpoint),
  };
}
