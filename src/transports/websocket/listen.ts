import { timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { errorCode, errorMessage, UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import type { ListenerEvents } from '../channel.ts';
import { HOST } from './token.ts';

export interface WebSocketOptions {
  port: number;
  token: string;
  extraOrigins: readonly string[];
  maxMessage: number;
}

export interface WebSocketListener {
  port: number;
  close(): Promise<void>;
}

interface Refusal {
  status: number;
  reason: string;
}

const APP_ORIGINS = ['http://localhost:1420', 'tauri://localhost', 'http://tauri.localhost'];

function sameToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

function findRefusal({ url = '', headers }: IncomingMessage, options: WebSocketOptions): Refusal | undefined {
  const [path, query] = url.split('?', 2);
  if (path !== '/') return { status: 404, reason: 'unknown path' };
  if (headers.origin !== undefined && ![...APP_ORIGINS, ...options.extraOrigins].includes(headers.origin)) {
    return { status: 403, reason: 'origin not allowed (see THUNDERBOLT_APP_ORIGIN)' };
  }
  const given = new URLSearchParams(query).get('token') ?? '';
  return sameToken(given, options.token) ? undefined : { status: 401, reason: 'missing or wrong token' };
}

/** Bounds the sockets that have not shown the token. The oldest makes way, so idlers cannot lock the app out. */
function boundHandshakes(server: Server): (socket: Socket) => void {
  const deadlines = new Map<Socket, NodeJS.Timeout>();
  const forget = (socket: Socket): void => {
    clearTimeout(deadlines.get(socket));
    deadlines.delete(socket);
  };
  server.on('connection', (socket) => {
    const [oldest] = deadlines.keys();
    if (oldest && deadlines.size >= limits.handshake.concurrent) forget(oldest.destroy());
    deadlines.set(socket, setTimeout(() => socket.destroy(), limits.handshake.time).unref());
    socket.on('error', () => {}).once('close', () => forget(socket));
  });
  return forget;
}

async function bind(server: Server, port: number): Promise<number> {
  try {
    await new Promise<void>((resolve, reject) => server.on('error', reject).listen(port, HOST, resolve));
  } catch (error) {
    const cause = errorCode(error) === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${errorMessage(error)})`;
    throw new UserError(`Port ${port} ${cause}.`, 'Choose another with --port, or pass --port 0 for any free one.');
  }
  return (server.address() as AddressInfo).port;
}

export async function listenOnWebSocket(options: WebSocketOptions, events: ListenerEvents): Promise<WebSocketListener> {
  const server = createServer();
  const endHandshake = boundHandshakes(server);
  const refuse = (socket: Socket, { status, reason }: Refusal): void => {
    events.onTurnedAway(reason);
    socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n${reason}\n`);
    socket.destroySoon();
  };
  server.on('request', (request) => {
    refuse(request.socket, findRefusal(request, options) ?? { status: 426, reason: 'not a WebSocket request' });
  });
  const port = await bind(server, options.port);

  // The address can be printed before the WebSocket code has loaded.
  const upgrading = import('./upgrade.ts').then(({ createUpgrader }) => createUpgrader(options.maxMessage));
  server.on('upgrade', async (request, _socket, head) => {
    const refusal = findRefusal(request, options);
    if (refusal) return refuse(request.socket, refusal);
    (await upgrading)(request, head, (arrival) => {
      endHandshake(request.socket);
      events.onArrival(arrival);
    });
  });
  return { port, close: async () => void server.close() };
}
