import type { BiStream, Connection } from '@number0/iroh';
import { UserError } from '../../base/errors.ts';
import { BUSY, type Ending, type NetworkPath } from '../channel.ts';
import { textToNumbers } from './bytes.ts';

const CLOSE_CODES: Record<Ending['kind'], number> = { done: 0, refused: 1, busy: 1, failed: 2, lost: 2, shutdown: 3 };

export function hangUp(connection: Connection, { kind, reason }: Ending): void {
  if (connection.closeReason() === null) connection.close(BigInt(CLOSE_CODES[kind]), textToNumbers(reason));
}

/** The binding tells how a connection ended only as text, such as "closed by peer: revoked (code 1)". */
export function toEnding(text: string): Ending {
  const [, reason = 'closed by the other side', code, bareCode] =
    /^closed by peer: (?:(.*) \(code (\d+)\)|(\d+))$/s.exec(text) ?? [];
  if ((code ?? bareCode) === undefined) return { kind: 'lost', reason: `the connection was lost (${text})` };
  if (reason === BUSY.reason) return BUSY;
  const kinds = Object.keys(CLOSE_CODES) as Ending['kind'][];
  return { kind: kinds.find((kind) => CLOSE_CODES[kind] === Number(code ?? bareCode)) ?? 'failed', reason };
}

export function networkPathOf(connection: Connection): NetworkPath {
  const selected = connection.paths().find(({ isSelected }) => isSelected);
  return { path: selected?.isIp ? 'direct' : 'relayed', rttMs: selected?.rttMs };
}

export function openStream(connection: Connection): Promise<BiStream> {
  return connection.openBi().catch((cause) => {
    throw new UserError(`The bridge hung up (${connection.closeReason()}).`, 'See its log.', { cause });
  });
}
