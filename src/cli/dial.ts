import { parseRefusal } from '../allowlist/refusal.ts';
import { UserError } from '../base/errors.ts';
import { runningBridges } from '../daemon/control.ts';
import { loadIdentity, MACHINE_IDENTITY } from '../tickets/identity.ts';
import type { Channel, Ending, Protocol } from '../transports/channel.ts';
import type { DialOptions } from '../transports/iroh/dial.ts';
import { GONE } from '../transports/resumable/hello.ts';
import { readAddress } from './address.ts';
import { allowCommand } from './allow-command.ts';

export interface Remote {
  channel: Channel;
  /** What to tell the user about a session that the bridge ended. */
  explain(ending: Ending): UserError;
}

const REMEDIES: Partial<Record<Ending['kind'], string>> = {
  busy: 'Close another session, or raise --max-sessions on the host.',
  failed: "The bridge's log has the details.",
};

function explain({ kind, reason }: Ending): UserError {
  if (reason === GONE.reason) return new UserError(`The session ended: ${reason}.`, 'Connect again for a new one.');
  return new UserError(`The session ended: ${reason}.`, REMEDIES[kind] ?? 'Connect again when the bridge is back.');
}

async function requireIdleMachineIdentity(): Promise<void> {
  if (!(await runningBridges()).some(({ name, iroh }) => iroh && name === MACHINE_IDENTITY)) return;
  throw new UserError(
    "That bridge needs this machine's own key, and using it would take the ACP bridge here off the relay.",
    'Update thunderbolt on that host, or run the ACP bridge here under a --name.',
  );
}

type DialSettings = Pick<DialOptions, 'relay' | 'maxMessage' | 'onPause'>;

/** Connects to a saved name, or to whatever a bridge printed: a ticket, a node id or a WebSocket URL. */
export async function dial(protocol: Protocol, given: string, settings: DialSettings): Promise<Remote> {
  const address = await readAddress(given);
  if (address.kind === 'websocket') {
    const { dialWebSocket } = await import('../transports/websocket/dial.ts');
    return { channel: await dialWebSocket(address.text, settings.maxMessage), explain };
  }
  const { dialIroh } = await import('../transports/iroh/dial.ts');
  const device = await loadIdentity(MACHINE_IDENTITY);
  return {
    channel: await dialIroh({
      ...settings,
      protocol,
      peer: address.peer,
      device,
      beforeBindingDevice: requireIdleMachineIdentity,
    }),
    explain: (ending) =>
      ending.kind === 'refused'
        ? new UserError(
            `The bridge refused this device (${ending.reason}).`,
            `On the host, run: ${allowCommand(device.nodeId, parseRefusal(ending.reason))}`,
          )
        : explain(ending),
  };
}
