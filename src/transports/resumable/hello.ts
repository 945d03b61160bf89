import { randomBytes } from 'node:crypto';
import type { Ending } from '../channel.ts';

/** What a dialer says first on each link. */
export interface Hello {
  /** Chosen by the dialer, in hex. */
  sessionId: string;
  /** 0 begins the session. Each later link has a higher number, and can only resume it. */
  linkNumber: number;
}

const ID_LENGTH = 16;
export const HELLO_LENGTH = ID_LENGTH + 4;

/** The answer to a hello for a session that has ended, or that an earlier run of the bridge had. */
export const GONE: Ending = { kind: 'failed', reason: 'the bridge no longer has it' };

export const newSessionId = (): string => randomBytes(ID_LENGTH).toString('hex');

export function formatHello({ sessionId, linkNumber }: Hello): Buffer {
  const bytes = Buffer.alloc(HELLO_LENGTH);
  bytes.write(sessionId, 'hex');
  bytes.writeUInt32BE(linkNumber, ID_LENGTH);
  return bytes;
}

export function parseHello(bytes: Buffer): Hello {
  return { sessionId: bytes.toString('hex', 0, ID_LENGTH), linkNumber: bytes.readUInt32BE(ID_LENGTH) };
}
