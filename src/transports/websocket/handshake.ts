import { timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { WebSocketServer } from 'ws';
import type { ListenerEvents } from '../channel.ts';
import type { MessageBudget } from '../message-budget.ts';
import { socketOptions, WebSocketChannel } from './channel.ts';

export interface HandshakeOptions {
  token: string;
  extraOrigins: readonly string[];
  budget: MessageBudget;
}

interface HttpError {
  status: number;
  reason: string;
}

const APP_ORIGINS = ['http://localhost:1420', 'tauri://localhost', 'http://tauri.localhost'];

function sameToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

function findRefusal({ url = '', headers }: IncomingMessage, options: HandshakeOptions): HttpError | undefined {
  const [path, query] = url.split('?', 2);
  if (path !== '/') return { status: 404, reason: 'unknown path' };
  if (headers.origin !== undefined && ![...APP_ORIGINS, ...options.extraOrigins].includes(headers.origin)) {
    return { status: 403, reason: 'origin not allowed (see THUNDERBOLT_APP_ORIGIN)' };
  }
  const given = new URLSearchParams(query).get('token') ?? '';
  return sameToken(given, options.token) ? undefined : { status: 401, reason: 'missing or wrong token' };
}

/** Gives the function that takes a fresh socket through the HTTP upgrade. */
export function createHandshake(
  options: HandshakeOptions,
  events: ListenerEvents,
  onUpgraded: (socket: Socket) => void,
): (socket: Socket) => void {
  const http = createServer();
  const upgrader = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    ...socketOptions(options.budget.maxSize),
  });
  const refuse = ({ socket }: IncomingMessage, { status, reason }: HttpError): void => {
    events.onFailedHandshake(reason);
    socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n${reason}\n`);
    socket.destroySoon();
  };
  http.on('request', (request) =>
    refuse(request, findRefusal(request, options) ?? { status: 426, reason: 'not a WebSocket request' }),
  );
  http.on('upgrade', (request, _socket, head) => {
    const refusal = findRefusal(request, options);
    if (refusal) return refuse(request, refusal);
    upgrader.handleUpgrade(request, request.socket, head, (webSocket) => {
      onUpgraded(request.socket);
      const channel = new WebSocketChannel(webSocket, request.socket, options.budget);
      events.onArrival({
        proof: { kind: 'token' },
        accept: async () => channel,
        refuse: (ending) => void channel.close(ending, AbortSignal.abort()),
      });
    });
  });
  return (socket) => {
    http.emit('connection', socket);
    socket.resume();
  };
}
