import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { limits } from '../../base/limits.ts';
import { deferred, unlessAborted, within } from '../../base/wait.ts';
import { MessageReader } from '../../messages/reader.ts';
import type { Channel, Ending, Link } from '../channel.ts';
import { Inbox } from '../inbox.ts';

/** The app reconnects after any code but 1000 and 1011. */
const CLOSE_CODES: Record<Ending['kind'], number> = {
  done: 1000,
  shutdown: 1001,
  refused: 1008,
  failed: 1011,
  busy: 1013,
  lost: 1006,
};
const NO_CODE_GIVEN = 1005;
const LONGEST_REASON = 123;
const AS_TEXT = { binary: false };

export function socketOptions(maxMessage: number): { maxPayload: number; perMessageDeflate: false } {
  return { maxPayload: maxMessage + limits.webSocket.oversizeTolerance, perMessageDeflate: false };
}

function toEnding(code: number, reason: string): Ending {
  const kinds = Object.keys(CLOSE_CODES) as Ending['kind'][];
  const kind = code === NO_CODE_GIVEN ? 'done' : (kinds.find((each) => CLOSE_CODES[each] === code) ?? 'failed');
  return { kind, reason: reason || (kind === 'lost' ? 'the connection was lost' : `closed with code ${code}`) };
}

export class WebSocketChannel implements Channel {
  readonly messages = new Inbox({ pause: () => this.pause(), resume: () => this.webSocket.resume() });
  readonly ended: Promise<Ending>;
  private lastWrite = Promise.resolve();
  private silentPings = 0;
  private prodding: NodeJS.Timeout | undefined;
  private rttMs: number | undefined;

  constructor(
    private readonly webSocket: WebSocket,
    private readonly socket: Socket,
    maxMessage: number,
  ) {
    const reader = new MessageReader(maxMessage);
    webSocket.on('message', (frame: Buffer) => this.messages.add(reader.whole(frame)));
    let problem = '';
    webSocket.on('error', (error) => {
      problem = error.message;
    });
    const heartbeat = this.startHeartbeat();
    this.ended = new Promise((resolve) => {
      webSocket.once('close', (code, reason) => {
        clearInterval(heartbeat);
        resolve(toEnding(code, reason.toString() || problem));
        this.messages.end();
      });
    });
  }

  async send(messages: readonly Buffer[]): Promise<void> {
    const written = deferred();
    const last = messages.length - 1;
    this.lastWrite = written.promise;
    this.socket.cork();
    messages.forEach((message, index) => {
      this.webSocket.send(message, AS_TEXT, index === last ? () => written.resolve() : undefined);
    });
    this.socket.uncork();
    if (this.webSocket.bufferedAmount < limits.session.buffered) return;
    await written.promise;
    // A ping may be stuck behind data, but a peer that takes the data is alive.
    this.silentPings = 0;
  }

  async close({ kind, reason }: Ending, giveUp: AbortSignal): Promise<void> {
    if (kind !== 'lost') {
      await unlessAborted(giveUp, this.lastWrite);
      this.webSocket.resume();
      this.webSocket.close(CLOSE_CODES[kind], reason.replace(/[^ -~]/g, '?').slice(0, LONGEST_REASON));
      await unlessAborted(giveUp, this.ended);
      await within(limits.webSocket.close, this.ended);
    }
    this.webSocket.terminate();
  }

  link(): Link {
    return { path: 'local', rttMs: this.rttMs };
  }

  /** A socket that is not read does not show that its peer has gone, but a write to it does. */
  private pause(): void {
    if (this.webSocket.isPaused) return;
    this.webSocket.pause();
    clearInterval(this.prodding);
    this.prodding = setInterval(() => {
      if (this.webSocket.isPaused && this.webSocket.readyState === this.webSocket.OPEN) this.webSocket.pong();
      else clearInterval(this.prodding);
    }, limits.webSocket.pausedProd);
  }

  private startHeartbeat(): NodeJS.Timeout {
    let bytesRead = this.socket.bytesRead;
    let pingedAt = 0;
    const ping = (): void => {
      pingedAt = performance.now();
      this.webSocket.ping();
    };
    this.webSocket.on('pong', () => {
      this.rttMs = Math.round(performance.now() - pingedAt);
    });
    ping();
    return setInterval(() => {
      // While we are not reading, the silence is ours.
      if (this.socket.bytesRead > bytesRead || this.webSocket.isPaused) this.silentPings = 0;
      bytesRead = this.socket.bytesRead;
      if (this.silentPings++ === limits.webSocket.missedPings) this.webSocket.terminate();
      else ping();
    }, limits.webSocket.ping);
  }
}
