import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { limits } from '../../base/limits.ts';
import { deferred, unlessAborted, within } from '../../base/wait.ts';
import { bytesOf, type Message, MessageReader } from '../../messages/reader.ts';
import type { Channel, Ending, NetworkPath } from '../channel.ts';
import { Inbox } from '../inbox.ts';
import type { MessageBudget } from '../message-budget.ts';
import { Heartbeat } from './heartbeat.ts';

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
const LONGEST_CONTROL_FRAME = 131;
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
  readonly messages: Inbox;
  readonly ended: Promise<Ending>;
  private readonly heartbeat: Heartbeat;
  private lastWrite = Promise.resolve();
  /** How many batches are being sent in fragments, or wait for one that is. */
  private slowSends = 0;
  private sentBytes = 0;

  constructor(
    private readonly webSocket: WebSocket,
    private readonly socket: Socket,
    budget: MessageBudget,
  ) {
    this.heartbeat = new Heartbeat(webSocket, socket);
    this.messages = new Inbox(this.heartbeat, budget.share());
    this.receive(new MessageReader(budget.maxSize));
    let problem = '';
    webSocket.on('error', (error) => {
      problem = error.message;
    });
    this.ended = new Promise((resolve) => {
      webSocket.once('close', (code, reason) => {
        resolve(toEnding(code, reason.toString() || problem));
        this.messages.end();
      });
    });
  }

  async send(batch: readonly Message[]): Promise<void> {
    const messages = batch.map(bytesOf);
    let size = 0;
    for (const { length } of messages) size += length;
    if (size > limits.webSocket.fragment || this.slowSends > 0) {
      this.slowSends++;
      this.lastWrite = this.lastWrite.then(() => this.sendInFragments(messages));
      return this.lastWrite;
    }
    const written = deferred();
    const last = messages.length - 1;
    this.lastWrite = written.promise;
    this.socket.cork();
    messages.forEach((message, index) => {
      this.webSocket.send(message, AS_TEXT, index === last ? () => written.resolve() : undefined);
    });
    this.socket.uncork();
    if (this.webSocket.bufferedAmount >= limits.session.buffered) {
      await written.promise;
      this.heartbeat.noteProgress();
    }
    this.sentBytes += size;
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

  networkPath(): NetworkPath {
    return { path: 'local', rttMs: this.heartbeat.rttMs };
  }

  progress(): number {
    return this.sentBytes;
  }

  /** ws does not say how much it holds of an unfinished message, so the bytes since the last whole one are counted. */
  private receive(reader: MessageReader): void {
    let unfinishedBytes = 0;
    this.socket.prependListener('data', ({ length }: Buffer) => {
      // Pongs never become part of a message, and would add up on a quiet connection.
      if (length <= LONGEST_CONTROL_FRAME) return;
      unfinishedBytes += length;
      this.messages.add([], unfinishedBytes);
    });
    this.webSocket.on('message', (frame: Buffer) => {
      unfinishedBytes = 0;
      this.messages.add([reader.whole(frame)]);
    });
  }

  /** A socket shows no progress within one write, so a slow reader of a large message would look dead. */
  private async sendInFragments(messages: readonly Buffer[]): Promise<void> {
    const { fragment } = limits.webSocket;
    for (const message of messages) {
      for (let start = 0; start < message.length; start += fragment) {
        const part = message.subarray(start, start + fragment);
        const fin = start + fragment >= message.length;
        await new Promise((written) => this.webSocket.send(part, { ...AS_TEXT, fin }, written));
        this.sentBytes += part.length;
        this.heartbeat.noteProgress();
      }
    }
    this.slowSends--;
  }
}
