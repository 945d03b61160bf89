import { limits } from '../../base/limits.ts';
import { KiB, MINUTE, SECOND } from '../../base/units.ts';

/** Every deadline and bound of a session that outlives its connections. Times are in milliseconds, sizes in bytes. */
export const resumeLimits = {
  heartbeat: SECOND,
  /** After this much silence the session is suspended, and the dialer looks for a new connection. */
  suspendAfter: 6 * SECOND,
  /** After this much it ends. An outage may last ten minutes, and iroh can take over 30 s more to rejoin a relay. */
  endAfter: 11 * MINUTE,
  /** The least time that a machine gets after its own sleep, because its network takes a while to come up. */
  afterSleep: 30 * SECOND,
  /** A sender waits while more than this is unacknowledged. It is the most that a `MessageBudget` leaves uncounted. */
  unacknowledged: limits.session.buffered,
  /** Must be under `unacknowledged`, or a sender would have to wait for a heartbeat. */
  acknowledgeEvery: 64 * KiB,
  statusLine: 4 * KiB,
  /** In characters, each of which can take six bytes of a status line. */
  reason: 500,
  redial: {
    /** Attempts overlap: a new one finds a restored path soonest, and an old one gets through on a slow path. */
    every: 3 * SECOND,
    attempt: 12 * SECOND,
    /** Keeps connections that break as soon as they are made from causing a busy loop. */
    leastGap: 250,
  },
} as const;
