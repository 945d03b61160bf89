import { WebSocket } from 'ws';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import type { Channel } from '../channel.ts';
import { MessageBudget } from '../message-budget.ts';
import { socketOptions, WebSocketChannel } from './channel.ts';

const COPY_THE_URL =
  'Use the whole URL that the bridge printed; it changes at each start unless --token-file is given.';

export function dialWebSocket(url: string, maxMessage: number): Promise<Channel> {
  if (!URL.canParse(url) || url.includes('#')) throw new UserError('That is not a WebSocket URL.', COPY_THE_URL);
  // Errors name the host alone, since the URL holds the token.
  const { host } = new URL(url);
  return new Promise((resolve, reject) => {
    const webSocket = new WebSocket(url, { handshakeTimeout: limits.handshake.dial, ...socketOptions(maxMessage) });
    webSocket.once('upgrade', ({ socket }) => {
      webSocket.once('open', () => resolve(new WebSocketChannel(webSocket, socket, new MessageBudget(maxMessage))));
    });
    webSocket.once('unexpected-response', (_request, { statusCode }) => {
      const what = statusCode === 401 ? 'the token' : 'the connection';
      reject(new UserError(`The bridge at ${host} refused ${what} (HTTP ${statusCode}).`, COPY_THE_URL));
      webSocket.terminate();
    });
    webSocket.on('error', (cause) => {
      reject(
        new UserError(`Cannot reach ${host} (${cause.message}).`, 'Check that the bridge is running on that port.', {
          cause,
        }),
      );
    });
  });
}
