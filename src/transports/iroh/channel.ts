import type { BiStream, Connection, RecvStream, SendStream } from '@number0/iroh';
import { limits } from '../../base/limits.ts';
import { deferred, unlessAborted, within } from '../../base/wait.ts';
import { toLines } from '../../messages/lines.ts';
import { bytesOf, type Message, MessageReader } from '../../messages/reader.ts';
import type { Channel, Ending, NetworkPath } from '../channel.ts';
import type { BudgetShare, MessageBudget } from '../message-budget.ts';
import { lendNumbers, toBuffer } from './bytes.ts';
import { hangUp, networkPathOf, toEnding } from './connection.ts';

export class IrohChannel implements Channel {
  readonly messages: AsyncIterable<Message[]>;
  readonly ended: Promise<Ending>;
  private readonly output: SendStream;
  /** Overlapping writes may be reordered, so each waits for the one before. */
  private lastWrite = Promise.resolve();
  private sentBytes = 0;
  private readonly peerFinished = deferred();

  constructor(
    private readonly connection: Connection,
    stream: BiStream,
    budget: MessageBudget,
  ) {
    this.output = stream.send;
    this.ended = connection.closed().then(toEnding);
    this.messages = this.read(stream.recv, new MessageReader(budget.maxSize), budget.share());
  }

  send(messages: readonly Message[]): Promise<void> {
    const lines = toLines(messages.map(bytesOf));
    this.lastWrite = this.lastWrite.then(() => this.write(lines));
    return this.lastWrite;
  }

  async close(ending: Ending, giveUp: AbortSignal): Promise<void> {
    await unlessAborted(giveUp, Promise.race([this.finish(), this.ended]));
    hangUp(this.connection, ending);
  }

  networkPath(): NetworkPath {
    return networkPathOf(this.connection);
  }

  progress(): number {
    return this.sentBytes;
  }

  private async *read(input: RecvStream, reader: MessageReader, share: BudgetShare): AsyncGenerator<Message[]> {
    try {
      for (;;) {
        share.hold(reader.unfinishedBytes);
        const room = share.waitForRoom();
        // What a closed connection still has to give is bounded by QUIC's window.
        if (room && this.connection.closeReason() === null) {
          await Promise.race([room, this.ended]);
          continue;
        }
        const numbers = await input.read(limits.iroh.slice).catch(() => undefined);
        // Half a line is not to be trusted. If the connection has already closed, its own reason stands.
        if (!numbers) return this.abandon('the stream was reset');
        if (numbers.length === 0) break;
        const messages = reader.lines(toBuffer(numbers));
        if (messages.length > 0) yield messages;
      }
      this.peerFinished.resolve();
      const last = reader.endLine();
      if (last) yield [last];
    } finally {
      share.hold(0);
    }
  }

  private async write(lines: readonly Buffer[]): Promise<void> {
    try {
      for (const line of lines) {
        for (let start = 0; start < line.length; start += limits.iroh.slice) {
          const slice = line.subarray(start, start + limits.iroh.slice);
          await this.output.writeAll(lendNumbers(slice));
          this.sentBytes += slice.length;
        }
      }
    } catch {
      // A peer that takes no more of our stream has left the session.
      this.abandon('the stream was stopped');
    }
  }

  private abandon(reason: string): void {
    hangUp(this.connection, { kind: 'lost', reason });
  }

  /** Closing discards what is still on its way, so the stream is ended and acknowledged first. */
  private async finish(): Promise<void> {
    await this.lastWrite;
    try {
      await this.output.finish();
      await this.output.stopped();
    } catch {
      return;
    }
    // The bridge hangs up first, because its close code says how the session went.
    const isDialer = `${this.connection.side()}` === 'Client';
    await within(isDialer ? limits.iroh.bridgeFinish : limits.iroh.linger, this.peerFinished.promise);
    if (isDialer) await within(limits.iroh.linger, this.ended);
  }
}
