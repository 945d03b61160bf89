import { finished, type Readable, type Writable } from 'node:stream';
import { flushed, write } from '../base/output.ts';
import { deferred, unlessAborted } from '../base/wait.ts';
import { toLines } from '../messages/lines.ts';
import { bytesOf, type Message, MessageReader } from '../messages/reader.ts';
import type { Channel, Ending } from './channel.ts';
import { Inbox } from './inbox.ts';
import type { MessageBudget } from './message-budget.ts';

const ROOM_NOW = Promise.resolve();

export function receiveLines(input: Readable, budget: MessageBudget): AsyncIterable<Message[]> {
  const [reader, inbox] = [new MessageReader(budget.maxSize), new Inbox(input, budget.share())];
  // `startChild` listens for 'readable' to keep a spare's output, and such a listener stops a stream from flowing.
  input.removeAllListeners('readable');
  input.on('data', (chunk: Buffer) => inbox.add(reader.lines(chunk), reader.unfinishedBytes));
  finished(input, { writable: false }, (error) => {
    // If the stream broke, half a line is not to be trusted.
    const last = error ? undefined : reader.endLine();
    if (last) inbox.add([last]);
    inbox.end();
  });
  return inbox;
}

export function sendLines(output: Writable, messages: readonly Buffer[]): Promise<void> {
  if (!output.writable) return ROOM_NOW;
  let written = ROOM_NOW;
  let size = 0;
  for (const line of toLines(messages)) {
    written = write(output, line);
    size += line.length;
  }
  // Under Bun, stdout always claims to have room.
  return size < output.writableHighWaterMark && !output.writableNeedDrain ? ROOM_NOW : written;
}

/** This process's own standard input and output. */
export function stdioChannel(input: Readable, output: Writable, budget: MessageBudget): Channel {
  const ended = deferred<Ending>();
  output.on('error', () => ended.resolve({ kind: 'done', reason: 'the client stopped reading' }));
  return {
    messages: receiveLines(input, budget),
    ended: ended.promise,
    send: (messages) => sendLines(output, messages.map(bytesOf)),
    close: (_ending, giveUp) => unlessAborted(giveUp, flushed(output)),
  };
}
