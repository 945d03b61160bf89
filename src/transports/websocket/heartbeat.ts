import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { limits } from '../../base/limits.ts';
import type { Source } from '../inbox.ts';

/** Ends a WebSocket whose peer is gone, whether or not the socket is being read. */
export class Heartbeat implements Source {
  rttMs: number | undefined;
  private silentPings = 0;
  private pingedAt = 0;
  private bytesRead: number;
  private pausedProbe: NodeJS.Timeout | undefined;

  constructor(
    private readonly webSocket: WebSocket,
    private readonly socket: Socket,
  ) {
    this.bytesRead = socket.bytesRead;
    const timer = setInterval(() => this.beat(), limits.webSocket.ping);
    webSocket.once('close', () => {
      clearInterval(timer);
      clearInterval(this.pausedProbe);
    });
    webSocket.on('pong', () => {
      this.rttMs = Math.round(performance.now() - this.pingedAt);
    });
    this.ping();
  }

  /** A ping can be stuck behind data, but a peer that takes the data is alive. */
  noteProgress(): void {
    this.silentPings = 0;
  }

  /** A socket that is not read does not show that its peer has gone, but a write to it does. */
  pause(): void {
    this.webSocket.pause();
    this.pausedProbe = setInterval(() => this.webSocket.pong(), limits.webSocket.pausedProbe);
  }

  resume(): void {
    clearInterval(this.pausedProbe);
    this.webSocket.resume();
  }

  private beat(): void {
    // While the socket is paused, a pong could be waiting in it unread.
    if (this.socket.bytesRead > this.bytesRead || this.webSocket.isPaused) this.noteProgress();
    this.bytesRead = this.socket.bytesRead;
    if (this.silentPings++ === limits.webSocket.missedPings) this.webSocket.terminate();
    else this.ping();
  }

  private ping(): void {
    this.pingedAt = performance.now();
    this.webSocket.ping();
  }
}
