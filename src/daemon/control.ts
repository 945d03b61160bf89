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

export interface Controls {
  status(): BridgeStatus;
  /** Asks the account's backend anew. */
  refresh(): Promise<void>;
  stop(): void;
}

export interface Answer {
  name: string;
  /** Missing from a bridge that hangs or is still starting. After "stop", it is there only once the bridge has ended. */
  status: BridgeStatus | undefined;
}

export function answerControlRequests(lock: Lock, controls: Controls): void {
  lock.onConnection((socket) => {
    socket.setTimeout(limits.control.stop, () => socket.destroy());
    socket.once('data', async (data) => {
      const request = data.toString().trim();
      if (request === 'refresh') await controls.refresh();
      socket.write(`${JSON.stringify(controls.status())}\n`);
      if (request === 'stop') controls.stop();
      else socket.end();
    });
  });
}

async function ask(socket: Socket, request: keyof Controls): Promise<BridgeStatus | undefined> {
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

/** Puts the request to every bridge, or to those of one name. */
export async function askBridges(request: keyof Controls, only?: string): Promise<Answer[]> {
  const answers = (await connectToHolders('bridge-')).map(async ({ name: lockName, socket }) => {
    const name = lockName.replace(/^bridge-[a-z]+-/, '');
    if (name === (only ?? name)) return [{ name, status: await ask(socket, request) }];
    socket.destroy();
    return [];
  });
  return (await Promise.all(answers)).flat().sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function runningBridges(): Promise<BridgeStatus[]> {
  return (await askBridges('status')).flatMap(({ status }) => status ?? []);
}
