import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fixture, Machine, type RunOptions } from './machine.ts';
import { Device, type Peer, WebSocketPeer } from './peers.ts';

export const TRANSPORTS = ['wss', 'iroh'] as const;

export interface BridgeSetup extends RunOptions {
  transport?: (typeof TRANSPORTS)[number];
  protocol?: string;
  command?: string[];
  flags?: string[];
  machine?: Machine;
}

export function allow(machine: Machine, line: string) {
  mkdirSync(join(machine.home, 'iroh'), { recursive: true, mode: 0o700 });
  appendFileSync(join(machine.home, 'iroh/allowlist'), `${line}\n`);
}

/** Starts the built CLI as a bridge, with one allowed device. */
export async function startBridge(setup: BridgeSetup = {}) {
  const {
    transport = 'iroh',
    protocol = 'mcp',
    command = fixture('puppet.mjs'),
    flags = [],
    machine = new Machine(),
  } = setup;
  const device = new Device();
  allow(machine, device.id);
  const where = transport === 'iroh' ? ['--bind', '127.0.0.1'] : ['--port', '0'];
  const process = machine.start(
    [protocol, '--transport', transport, ...where, '--json', ...flags, '--', ...command],
    setup,
  );
  const ready = JSON.parse(await process.stdout.next());
  const address: string = ready.ticket ?? ready.url;
  return {
    machine,
    process,
    ready,
    address,
    device,
    dial: (): Promise<Peer> => (transport === 'iroh' ? device.dial(address, protocol) : WebSocketPeer.dial(address)),
    /** Another machine, which may use the bridge through `connect`. */
    async allowedMachine() {
      const other = new Machine();
      allow(machine, (await other.json('iroh', 'id')).nodeId);
      return other;
    },
  };
}
