import type { Channel, Proof } from '../transports/channel.ts';
import type { SessionInfo } from './events.ts';

/** The server's side of a session. */
export interface ServerChannel extends Channel {
  /** The process that answers, where there is one. */
  readonly pid: number | undefined;
}

/** Room for one session. Exactly one of its methods must be called. */
export interface Place {
  open(session: SessionInfo): ServerChannel;
  cancel(): void;
}

/** What stands behind a bridge. It is asked only about clients that have been admitted. */
export interface Backend {
  /** `undefined` if there is no room. Nothing is started until the place is opened. */
  reserve(proof: Proof): Promise<Place | undefined>;
  /** Ends all that the backend has started. */
  stop(): Promise<void>;
}
