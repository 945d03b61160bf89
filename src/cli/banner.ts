import { HOSTED_BACKEND, readCredential } from '../account/credential.ts';
import { UserError } from '../base/errors.ts';
import { orUserError } from '../base/or-user-error.ts';
import { maskCommand } from '../base/secrets.ts';
import { printable, shellWords } from '../base/text.ts';
import { type BridgeConfig, hubOptions, type TargetConfig } from '../daemon/config.ts';
import type { BridgeInfo } from '../daemon/control.ts';
import { toBase32 } from '../tickets/node-id.ts';
import type { Protocol } from '../transports/channel.ts';
import type { HostAddress } from '../transports/iroh/host.ts';
import { field, paint, qrCode } from './terminal.ts';

const HOSTED_APP = 'https://app.thunderbolt.io';
const PAIRING_PAGES: Record<Protocol, string> = { mcp: 'Connections', acp: 'Agents' };
/** The only ports on which the desktop app may open a WebSocket. */
const DESKTOP_APP_PORTS = [8839, 8840];
const NO_RELAY: Partial<Record<HostAddress['relay'], string>> = {
  off: 'The relay is off, so the app cannot reach this bridge. Start it without --relay off for the app.',
  unreachable: 'No relay answers, so the app cannot reach this bridge yet. `thunderbolt doctor` looks for the cause.',
};

async function isSelfHosted(): Promise<boolean> {
  const credential = await orUserError(readCredential);
  return credential !== undefined && !(credential instanceof UserError) && credential.backend !== HOSTED_BACKEND;
}

/** Completes "Paste the ticket …". */
async function pairingPlace(protocol: Protocol): Promise<string> {
  const page = PAIRING_PAGES[protocol];
  const app = process.env.THUNDERBOLT_APP_URL?.trim();
  // A backend's address does not tell where its app is.
  if (!app && (await isSelfHosted())) return `in your app, under Settings → ${page}`;
  return printable(`at ${(app || HOSTED_APP).replace(/\/+$/, '')}/settings/${page.toLowerCase()}`);
}

export function heading({ name, protocol, command }: BridgeInfo): string[] {
  return [
    paint('bold', `${protocol.toUpperCase()} bridge "${name}" is running.`),
    '',
    field('Command', printable(shellWords(command))),
  ];
}

/** A sandbox's options are part of it: a command to be copied must not lift the sandbox. */
function targetWords(target: TargetConfig): string[] {
  if (target.kind === 'hub') return hubOptions(target);
  const { command, sandbox } = target;
  if (!sandbox) return ['--', ...command];
  return [
    '--sandbox',
    ...Object.keys(sandbox.variables).flatMap((name) => ['--env', name]),
    ...sandbox.allowPaths.flatMap((path) => ['--allow-path', path]),
    ...sandbox.readPaths.flatMap((path) => ['--read-path', path]),
    ...(sandbox.network ? [] : ['--no-network']),
    '--',
    ...command,
  ];
}

function whoCanUseUrl(protocol: Protocol, port: number): string[] {
  if (protocol === 'mcp') return ['The Thunderbolt app takes no WebSocket for MCP. For the app, run this instead:'];
  if (!DESKTOP_APP_PORTS.includes(port)) {
    return [
      `The Thunderbolt app cannot use it: only the desktop app takes one, on port 8839 or 8840. Run this instead:`,
    ];
  }
  return [
    'The Thunderbolt desktop app takes it in Settings → Agents, with Cloud Proxy off.',
    'For the app in a browser or on a phone, run this instead:',
  ];
}

export function urlLines({ protocol, name, target }: BridgeConfig, url: string, port: number): string[] {
  const overIroh = ['thunderbolt', protocol, '--transport', 'iroh', ...(name ? ['--name', name] : [])];
  return [
    field('URL', paint('cyan', url)),
    '',
    `Any program on this machine that has the URL can use it, such as \`thunderbolt ${protocol} connect\`.`,
    ...whoCanUseUrl(protocol, port),
    `  ${printable(shellWords(maskCommand([...overIroh, ...targetWords(target)])))}`,
  ];
}

export async function ticketLines(protocol: Protocol, { ticket, nodeId, relay }: HostAddress): Promise<string[]> {
  const noRelay = NO_RELAY[relay];
  const connect = `thunderbolt ${protocol} connect ${ticket}`;
  const firstStep = noRelay
    ? [paint('yellow', noRelay), '', `1. On a machine that can reach this one directly, run: ${connect}`]
    : [`1. Paste the ticket ${await pairingPlace(protocol)}`, `   or, on another machine, run: ${connect}`];
  return [
    field('Ticket', paint('cyan', ticket)),
    field('Node id', `${toBase32(nodeId)} ${paint('dim', `(hex ${nodeId})`)}`),
    '',
    ...(await qrCode(ticket)),
    ...firstStep,
    "2. Allow that device here: thunderbolt iroh allow <the device's node id>",
  ];
}

export async function lateRelayLines({ name, protocol }: BridgeInfo, { ticket }: HostAddress): Promise<string[]> {
  return [
    '',
    `A relay has answered. Paste this ticket ${await pairingPlace(protocol)}`,
    field('Ticket', paint('cyan', ticket)),
    `\`thunderbolt iroh pair --name ${name}\` shows it as a QR code.`,
  ];
}
