import type { Socket } from 'node:net';
import type { AccountState } from '../account/account.ts';
import { limits } from '../base/limits.ts';
import { within } from '../base/wait.ts';
import type { SessionStatus } from '../bridge/events.ts';
import { connectToHolders, type Lock } from '../state/lock.ts';
import type { Protocol } from '../transports/channel.ts';
import type { HostAddress } from '../transports/iroh/host.ts';

// A bridge's lock is a socket in the owner-only state folder, and doubles as its control socket:
// one word in, its status as a line of JSON out. After "stop" the socket stays open until the process ends.

export type Transport = 'iroh' | 'wss';

export interface BridgeInfo {
  name: string;
  protocol: Protocol;
  transport: Transport;
  pid: number;
  /** With secrets masked. */
  command: string[];
}

export interface BridgeStatus extends BridgeInfo {
  /** The ticket, or the URL without its token. */
  address: string;
  iroh?: HostAddress;
  account?: AccountState;
  sessions: SessionStatus[];
}

export function bridgeLockName(transport: Transport, name: string): string {
  return `bridge-${transport}-${name}`;
}

export function answerControlRequests(lock: Lock, status: () => BridgeStatus, stop: () => void): void {
  lock.onConnection((socket) => {
    socket.setTimeout(limits.control.stop, () => socket.destroy());
    socket.once('data', (request) => {
      socket.write(`${JSON.stringify(status())}\n`);
      if (request.toString().trim() === 'stop') stop();
      else socket.end();
    });
  });
}

/** `undefined` from a bridge that is still starting, has just stopped, or hangs. */
async function ask(socket: Socket, request: 'status' | 'stop'): Promise<BridgeStatus | undefined> {
  socket.write(`${request}\n`);
  try {
    const chunks = await within(limits.control[request], socket.toArray());
    return chunks && JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  } finally {
    socket.destroy();
  }
}

export async function runningBridges(): Promise<BridgeStatus[]> {
  const answers = await Promise.all((await connectToHolders('bridge-')).map((socket) => ask(socket, 'status')));
  return answers.filter((status) => status !== undefined).sort((a, b) => a.name.localeCompare(b.name));
}

/** Whether the bridge has ended, its processes with it. */
export async function stopBridge({ transport, name }: BridgeInfo): Promise<boolean> {
  const sockets = await connectToHolders(`${bridgeLockName(transport, name)}.`);
  return (await Promise.all(sockets.map((socket) => ask(socket, 'stop')))).every(Boolean);
}
