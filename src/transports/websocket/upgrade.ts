import type { IncomingMessage } from 'node:http';
import { WebSocketServer } from 'ws';
import type { Arrival } from '../channel.ts';
import { socketOptions, WebSocketChannel } from './channel.ts';

export type Upgrader = (request: IncomingMessage, head: Buffer, onArrival: (arrival: Arrival) => void) => void;

export function createUpgrader(maxMessage: number): Upgrader {
  const server = new WebSocketServer({ noServer: true, clientTracking: false, ...socketOptions(maxMessage) });
  return (request, head, onArrival) => {
    server.handleUpgrade(request, request.socket, head, (webSocket) => {
      const channel = new WebSocketChannel(webSocket, request.socket, maxMessage);
      onArrival({
        nodeId: undefined,
        accept: async () => channel,
        refuse: (ending) => void channel.close(ending, AbortSignal.abort()),
      });
    });
  };
}
