import type { Socket } from 'node:net';
import type { AccountState } from '../account/account.ts';
import { limits } from '../base/limits.ts';
import { within } from '../base/wait.ts';
import type { SessionStatus } from '../bridge/bridge.ts';
import type { KeptTurnStatus } from '../kept/status.ts';
import { connectToHolders, type Lock } from '../state/lock.ts';
import type { NodeId } from '../tickets/node-id.ts';
import type { Protocol } from '../transports/channel.ts';
import type { HostAddress } from '../transports/iroh/host.ts';
import type { Transport } from './config.ts';

// A bridge's lock is a socket in the owner-only state folder, and doubles as its control socket: a request in, and the
// bridge's status out as a line of JSON. After "stop" the socket stays open until the bridge has stopped.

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
  /** Devices that only this bridge's memory keeps out, because the disk could not be written. */
  unstoredRevocations?: NodeId[];
  sessions: SessionStatus[];
  /** Only of an ACP bridge. */
  keptTurns?: KeptTurnStatus[] | undefined;
}

export function bridgeLockName(transport: Transport, name: string): string {
  return `bridge-${transport}-${name}`;
}

export interface Controls {
  status(): BridgeStatus;
  /** Asks the account's backend anew. */
  refresh(): Promise<void>;
  /** Keeps out a device whose revocation could not be stored. */
  revoke(nodeId: NodeId): void;
  stopTurn(id: string): Promise<void>;
  stop(): void;
}

export type ControlRequest = 'status' | 'refresh' | 'stop' | `revoke ${NodeId}` | `stop-turn ${string}`;

export interface ControlAnswer {
  name: string;
  /** Missing from a bridge that hangs or is still starting. After "stop", it is there only once the bridge has ended. */
  status: BridgeStatus | undefined;
}

/** Returns a function that tells those who asked for a stop that it is done. */
export function answerControlRequests(lock: Lock, controls: Controls): () => void {
  const awaitingStop: Socket[] = [];
  lock.onConnection((socket) => {
    socket.setTimeout(limits.control.stop, () => socket.destroy());
    socket.once('data', async (data) => {
      const [verb, argument = ''] = data.toString().trim().split(' ');
      if (verb === 'refresh') await controls.refresh();
      if (verb === 'stop-turn') await controls.stopTurn(argument);
      if (verb === 'revoke') controls.revoke(argument);
      socket.write(`${JSON.stringify(controls.status())}\n`);
      if (verb !== 'stop') return void socket.end();
      awaitingStop.push(socket);
      controls.stop();
    });
  });
  return () => {
    for (const socket of awaitingStop) socket.destroy();
  };
}

async function ask(socket: Socket, request: ControlRequest): Promise<BridgeStatus | undefined> {
  socket.write(`${request}\n`);
  const patience = request.startsWith('stop')
    ? limits.control.stop
    : limits.control[request === 'refresh' ? request : 'status'];
  try {
    const chunks = await within(patience, socket.toArray());
    return chunks && JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  } finally {
    socket.destroy();
  }
}

/** Puts the request to every bridge, or to those of one name. */
export async function askBridges(request: ControlRequest, only?: string): Promise<ControlAnswer[]> {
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
