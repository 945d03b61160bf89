import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { errorCode, errorMessage, UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { deferred } from '../../base/wait.ts';
import type { ListenerEvents } from '../channel.ts';
import type { HandshakeOptions } from './handshake.ts';
import { HOST } from './token.ts';

export interface WebSocketListener {
  port: number;
  /** Starts to take up connections. Those that came earlier have waited for this. */
  accept(events: ListenerEvents): Promise<void>;
  close(): Promise<void>;
}

/** Bounds the sockets that have not shown the token. The oldest makes way, so idle ones cannot lock the app out. */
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
    const problem = errorCode(error) === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${errorMessage(error)})`;
    throw new UserError(`Port ${port} ${problem}.`, 'Choose another with --port, or pass --port 0 for any free one.', {
      cause: error,
    });
  }
  return (server.address() as AddressInfo).port;
}

export async function listenOnWebSocket(port: number, options: HandshakeOptions): Promise<WebSocketListener> {
  // A plain socket server, because the sockets of Bun's HTTP server cannot be paused.
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true });
  const endHandshake = boundHandshakes(server);
  const handshake = deferred<(socket: Socket) => void>();
  server.on('connection', async (socket) => (await handshake.promise)(socket));
  return {
    port: await bind(server, port),
    accept: async (events) => {
      const { createHandshake } = await import('./handshake.ts');
      handshake.resolve(createHandshake(options, events, endHandshake));
    },
    close: async () => void server.close(),
  };
}
