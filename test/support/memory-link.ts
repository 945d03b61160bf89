import { setImmediate as nextTurn } from 'node:timers/promises';
import { deferred } from '../../src/base/wait.ts';
import type { Ending } from '../../src/transports/channel.ts';
import type { Link } from '../../src/transports/resumable/link.ts';

/** How much a stream holds before its writer waits. */
const WINDOW = 100_000;

export interface WireOptions {
  /** After how many bytes the wire is cut, for the dialer's data, the bridge's data, and their two control streams. */
  cutAt?: number[];
  /** The most that one read gives. */
  piece?: number;
}

/** The two ends of one connection. Once it is cut, nothing more arrives, a close included, and neither end is told. */
export function memoryWire({ cutAt = [], piece = 50_000 }: WireOptions = {}) {
  const closed = [deferred<Ending | undefined>(), deferred<Ending | undefined>()];
  const isClosed = [false, false];
  const wasCut = deferred();
  let changed = deferred();
  let isCut = false;

  function announce() {
    changed.resolve();
    changed = deferred();
  }

  function closeEnd(end: number, ending?: Ending) {
    isClosed[end] = true;
    closed[end].resolve(ending);
    announce();
  }

  function cut() {
    isCut = true;
    wasCut.resolve();
  }

  const pipes = [0, 1, 2, 3].map((index) => {
    const writer = index % 2;
    let held = Buffer.alloc(0);
    let left = cutAt[index] ?? Number.POSITIVE_INFINITY;
    return {
      async write(bytes: Buffer) {
        if (isClosed[writer]) return false;
        held = Buffer.concat([held, bytes]);
        announce();
        while (held.length > WINDOW && !isClosed[writer]) await changed.promise;
        return !isClosed[writer];
      },
      async read() {
        await nextTurn();
        while (isCut || held.length === 0) {
          if (isClosed[1 - writer]) return undefined;
          await changed.promise;
        }
        const chunk = held.subarray(0, Math.min(piece, left || piece));
        held = held.subarray(chunk.length);
        if (left === chunk.length) cut();
        left = Math.max(0, left - chunk.length);
        announce();
        return chunk;
      },
    };
  });

  const [dialer, bridge] = [0, 1].map(
    (end): Link => ({
      data: { write: pipes[end].write, read: pipes[1 - end].read },
      control: { write: pipes[2 + end].write, read: pipes[3 - end].read },
      closed: closed[end].promise,
      close: (ending) => {
        if (!isCut && !isClosed[end]) closeEnd(1 - end, ending);
        closeEnd(end);
      },
      networkPath: () => ({ path: 'direct', rttMs: 0 }),
    }),
  );
  const mend = () => {
    isCut = false;
    announce();
  };
  return { dialer, bridge, cut, mend, wasCut: wasCut.promise };
}
