import type { BiStream, Connection } from '@number0/iroh';
import { limits } from '../../base/limits.ts';
import type { Ending } from '../channel.ts';
import type { ByteStream, Link } from '../resumable/link.ts';
import { lendNumbers, textToNumbers, toBuffer } from './bytes.ts';
import { hangUp, networkPathOf, toEnding } from './connection.ts';

/** The one close code that leaves the session alive. */
const LINK_DROPPED = 4;

/** Closes a connection without ending the session that it carries, if it carries one. */
export function dropConnection(connection: Connection): void {
  if (connection.closeReason() === null) connection.close(BigInt(LINK_DROPPED), textToNumbers('dropped'));
}

export const wasDropped = (closeReason: string): boolean => closeReason.endsWith(`(code ${LINK_DROPPED})`);

function toSessionEnding(closeReason: string): Ending | undefined {
  const ending = toEnding(closeReason);
  return ending.kind === 'lost' || wasDropped(closeReason) ? undefined : ending;
}

/** Neither stream of a link is ever finished, so one that ends has broken. */
function toByteStream(connection: Connection, { send, recv }: BiStream): ByteStream {
  return {
    read: async () => {
      const numbers = await recv.read(limits.iroh.slice).catch(() => []);
      return numbers.length > 0 ? toBuffer(numbers) : void dropConnection(connection);
    },
    write: (bytes) =>
      send.writeAll(lendNumbers(bytes)).then(
        () => true,
        () => {
          dropConnection(connection);
          return false;
        },
      ),
  };
}

export function irohLink(connection: Connection, data: BiStream, control: BiStream): Link {
  return {
    data: toByteStream(connection, data),
    control: toByteStream(connection, control),
    closed: connection.closed().then(toSessionEnding),
    close: (ending) => (ending ? hangUp(connection, ending) : dropConnection(connection)),
    networkPath: () => networkPathOf(connection),
  };
}
