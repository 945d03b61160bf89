import { parseRefusal } from '../allowlist/refusal.ts';
import { UserError } from '../base/errors.ts';
import { runningBridges } from '../daemon/control.ts';
import { loadIdentity, MACHINE_IDENTITY } from '../tickets/identity.ts';
import type { Channel, Ending, Protocol } from '../transports/channel.ts';
import type { Relay } from '../transports/iroh/endpoint.ts';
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
  return new UserError(`The session ended: ${reason}.`, REMEDIES[kind] ?? 'Connect again when the bridge is back.');
}

async function requireIdleMachineIdentity(): Promise<void> {
  if (!(await runningBridges()).some(({ name, iroh }) => iroh && name === MACHINE_IDENTITY)) return;
  throw new UserError(
    "That bridge needs this machine's own key, and using it would take the ACP bridge here off the relay.",
    'Update thunderbolt on that host, or run the ACP bridge here under a --name.',
  );
}

/** Connects to whatever a bridge printed: a ticket, a node id or a WebSocket URL. */
export async function dial(protocol: Protocol, pasted: string, relay: Relay, maxMessage: number): Promise<Remote> {
  const url = pasted.replace(/[\s"'`<>‘’“”]/g, '');
  if (/^https?:/i.test(url)) {
    throw new UserError("That is not a bridge's address.", 'A WebSocket URL starts with ws://.');
  }
  if (/^wss?:/i.test(url)) {
    const { dialWebSocket } = await import('../transports/websocket/dial.ts');
    return { channel: await dialWebSocket(url, maxMessage), explain };
  }
  const [{ dialIroh }, { parsePeer }] = await Promise.all([
    import('../transports/iroh/dial.ts'),
    import('../tickets/ticket.ts'),
  ]);
  const peer = parsePeer(pasted);
  const device = await loadIdentity(MACHINE_IDENTITY);
  return {
    channel: await dialIroh({
      protocol,
      peer,
      device,
      relay,
      maxMessage,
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
