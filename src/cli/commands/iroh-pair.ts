import { UserError } from '../../base/errors.ts';
import { bridgeLockName, runningBridges } from '../../daemon/control.ts';
import { tryLock, withLock } from '../../state/lock.ts';
import { loadIdentity, MACHINE_IDENTITY } from '../../tickets/identity.ts';
import { closeEndpoint, type Relay } from '../../transports/iroh/endpoint.ts';
import { type HostAddress, openHost } from '../../transports/iroh/host.ts';
import type { BindAddress } from '../../transports/iroh/sockets.ts';
import { ticketLines } from '../banner.ts';
import { requireKnownBridge } from '../bridge-names.ts';
import { print, printJson } from '../terminal.ts';

interface PairFlags {
  name?: string;
  create?: boolean;
  relay: Relay;
  bind?: BindAddress;
  json?: boolean;
}

/** The address that the bridge will have once it runs. */
function borrowIdentity(name: string, { relay, bind }: PairFlags): Promise<HostAddress> {
  return withLock(`identity-${name}`, async () => {
    const lock = await tryLock(bridgeLockName('iroh', name));
    if (!lock) throw new UserError(`The bridge "${name}" is starting or not answering.`, 'Try again in a moment.');
    const host = await openHost({ name, identity: await loadIdentity(name), relay, bind, alpns: [] });
    await Promise.all([host.settled, host.remember()]);
    const address = host.address();
    await closeEndpoint(host.endpoint);
    lock.release();
    return address;
  });
}

export async function irohPair(flags: PairFlags): Promise<void> {
  if (flags.name && !flags.create) requireKnownBridge(flags.name);
  const bridges = (await runningBridges()).filter(({ iroh }) => iroh);
  if (!flags.name && bridges.length > 1) {
    throw new UserError(
      `Several bridges are running: ${bridges.map((bridge) => bridge.name).join(', ')}.`,
      'Choose one with --name.',
    );
  }
  const name = flags.name ?? bridges[0]?.name ?? MACHINE_IDENTITY;
  const running = bridges.find((bridge) => bridge.name === name);
  const address = running?.iroh ?? (await borrowIdentity(name, flags));
  if (flags.json) return printJson({ name, running: Boolean(running), ...address });
  const protocol = running?.protocol ?? (name === MACHINE_IDENTITY ? 'acp' : 'mcp');
  const state = running
    ? 'is running.'
    : 'is not running. This ticket is for a bridge started under that name; see --name.';
  print(`The bridge "${name}" ${state}`, '', ...(await ticketLines(protocol, address)));
}
