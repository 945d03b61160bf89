import type { Ending, NetworkPath } from '../channel.ts';

/** Ordered bytes both ways. Neither call rejects: if the stream breaks, its link closes. */
export interface ByteStream {
  /** `undefined` once the link is closed and has nothing more to give. */
  read(): Promise<Buffer | undefined>;
  /** One call at a time. Settles when there is room for more, with `false` if the link is closed. */
  write(bytes: Buffer): Promise<boolean>;
}

/** One connection of a resumable session. */
export interface Link {
  /** The session's messages. */
  readonly data: ByteStream;
  /** Status lines. They have their own stream so that they still get through while `data` is backed up. */
  readonly control: ByteStream;
  /** With an ending if the other side ended the session, and without one if only this connection is gone. */
  readonly closed: Promise<Ending | undefined>;
  /** The other side's `closed` gets the same value, if the network still carries it. */
  close(ending?: Ending): void;
  networkPath(): NetworkPath;
}
