import type { Socket } from 'node:net';
import { limits } from '../base/limits.ts';
import { within } from '../base/wait.ts';
import { connectToHolders, type Lock } from '../state/lock.ts';
import type { Protocol } from '../transports/channel.ts';
import type { HostAddress } from '../transports/iroh/host.ts';

// A bridge's lock is a socket in the owner-only state folder, and doubles as its control socket:
// one word in, one line of JSON out.

export type Transport = 'iroh' | 'wss';

export interface BridgeStatus {
  name: string;
  protocol: Protocol;
  transport: Transport;
  pid: number;
  /** With secrets masked. */
  command: string[];
  iroh?: HostAddress;
  port?: number;
}

export function bridgeLockName(transport: Transport, name: string): string {
  return `bridge-${transport}-${name}`;
}

export function answerControlRequests(lock: Lock, status: () => BridgeStatus): void {
  lock.onConnection((socket) => {
    socket.setTimeout(limits.control.reply, () => socket.destroy());
    socket.once('data', () => socket.end(`${JSON.stringify(status())}\n`));
  });
}

async function ask(socket: Socket): Promise<BridgeStatus | undefined> {
  socket.write('status\n');
  try {
    const chunks = await within(limits.control.reply, socket.toArray());
    return chunks && JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    // It is still starting, or has just stopped.
    return undefined;
  } finally {
    socket.destroy();
  }
}

export async function runningBridges(): Promise<BridgeStatus[]> {
  const answers = await Promise.all((await connectToHolders('bridge-')).map(ask));
  return answers.filter((status) => status !== undefined).sort((a, b) => a.name.localeCompare(b.name));
}
