import type { Readable, Writable } from 'node:stream';
import { deferred, unlessAborted } from '../base/wait.ts';
import { toLines } from '../messages/lines.ts';
import { readLines } from '../messages/reader.ts';
import type { Channel, Ending } from './channel.ts';

const ROOM_NOW = Promise.resolve();

export function sendLines(output: Writable, messages: readonly Buffer[]): Promise<void> {
  if (!output.writable) return ROOM_NOW;
  const written = deferred();
  const lines = toLines(messages);
  const last = lines.pop();
  output.cork();
  for (const line of lines) output.write(line);
  output.write(last, () => written.resolve());
  output.uncork();
  return output.writableLength < output.writableHighWaterMark ? ROOM_NOW : written.promise;
}

/** This process's own standard input and output. */
export function stdioChannel(input: Readable, output: Writable, maxMessage: number): Channel {
  const ended = deferred<Ending>();
  output.on('error', () => ended.resolve({ kind: 'done', reason: 'the client stopped reading' }));
  return {
    messages: readLines(input, maxMessage),
    ended: ended.promise,
    send: (messages) => sendLines(output, messages),
    close: (_ending, giveUp) => unlessAborted(giveUp, new Promise((flushed) => output.write('', () => flushed()))),
  };
}
