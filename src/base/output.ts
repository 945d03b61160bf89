import type { Writable } from 'node:stream';

const lastWrites = new WeakMap<Writable, Promise<void>>();

/** Settles once the system has the data, or the stream has broken. */
export function write(output: Writable, data: string | Buffer): Promise<void> {
  const written = new Promise<void>((resolve) => output.write(data, () => resolve()));
  lastWrites.set(output, written);
  return written;
}

/** Waits for the last `write`. Under Bun, a stream's own count of unwritten bytes cannot be relied on. */
export function flushed(output: Writable): Promise<void> {
  return lastWrites.get(output) ?? Promise.resolve();
}
