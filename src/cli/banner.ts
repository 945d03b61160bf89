import { printable, shellWords } from '../base/text.ts';
import type { BridgeInfo } from '../daemon/control.ts';
import { toBase32 } from '../tickets/node-id.ts';
import type { Protocol } from '../transports/channel.ts';
import type { HostAddress } from '../transports/iroh/host.ts';
import { field, paint, qrCode } from './terminal.ts';

const PAIRING_PAGES: Record<Protocol, string> = { mcp: 'settings/connections', acp: 'settings/agents' };
export const RELAY_NOTICES: Record<HostAddress['relay'], string | undefined> = {
  online: undefined,
  connecting: undefined,
  off: 'The relay is off, so the app cannot reach this bridge. Direct peers can, with the ticket.',
  unreachable: 'No relay has answered, so the app cannot reach this bridge yet. Direct peers can, with the ticket.',
};

function pairingPage(protocol: Protocol): string {
  const app = process.env.THUNDERBOLT_APP_URL?.trim() || 'http://localhost:1420';
  return printable(`${app.replace(/\/+$/, '')}/${PAIRING_PAGES[protocol]}`);
}

export function heading({ name, protocol, command }: BridgeInfo): string[] {
  return [
    paint('bold', `${protocol.toUpperCase()} bridge "${name}" is running.`),
    '',
    field('Command', printable(shellWords(command))),
  ];
}

export function urlLines(protocol: Protocol, url: string): string[] {
  return [
    field('URL', paint('cyan', url)),
    '',
    `Paste the URL at ${pairingPage(protocol)}`,
    'It works on this machine only, and for anyone there who has it.',
  ];
}

export async function ticketLines(protocol: Protocol, { ticket, nodeId, relay }: HostAddress): Promise<string[]> {
  const notice = RELAY_NOTICES[relay];
  return [
    field('Ticket', paint('cyan', ticket)),
    field('Node id', `${toBase32(nodeId)} ${paint('dim', `(hex ${nodeId})`)}`),
    '',
    ...(await qrCode(ticket)),
    ...(notice ? [paint('yellow', notice), ''] : []),
    `1. Paste the ticket at ${pairingPage(protocol)}`,
    `   or, on another machine, run: thunderbolt ${protocol} connect ${ticket}`,
    "2. Allow that device here: thunderbolt iroh allow <the device's node id>",
  ];
}
