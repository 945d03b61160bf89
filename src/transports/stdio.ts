import type { Readable, Writable } from 'node:stream';
import { flushed, write } from '../base/output.ts';
import { deferred, unlessAborted } from '../base/wait.ts';
import { toLines } from '../messages/lines.ts';
import { readLines } from '../messages/reader.ts';
import type { Channel, Ending } from './channel.ts';

const ROOM_NOW = Promise.resolve();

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
export function stdioChannel(input: Readable, output: Writable, maxMessage: number): Channel {
  const ended = deferred<Ending>();
  output.on('error', () => ended.resolve({ kind: 'done', reason: 'the client stopped reading' }));
  return {
    messages: readLines(input, maxMessage),
    ended: ended.promise,
    send: (messages) => sendLines(output, messages),
    close: (_ending, giveUp) => unlessAborted(giveUp, flushed(output)),
  };
}
