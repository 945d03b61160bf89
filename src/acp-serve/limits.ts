import { KiB, MINUTE, MiB, SECOND } from '../base/units.ts';

/** Every deadline and bound of the agent. Times are in milliseconds, sizes in bytes or characters. */
export const limits = {
  message: 128 * MiB,
  openSessions: 256,
  /** How long a resume waits for a process that is ending to release the conversation. */
  conversationLock: 2 * SECOND,
  sessionsPerPage: 100,
  stepsPerTurn: 200,
  instructions: 64 * KiB,
  attachment: 32 * MiB,
  model: {
    silence: 5 * MINUTE,
    retries: 4,
    firstBackoff: 500,
    longestRetryAfter: 2 * MINUTE,
    list: 10 * SECOND,
    unknownWindow: 128_000,
    /** History is compacted at this share of the context window. */
    compactAt: 0.8,
  },
  file: { size: 64 * MiB, image: 5 * MiB, links: 40, deletedAtOnce: 1000 },
  output: { size: 50 * KiB, lines: 2000, paths: 500, matches: 200, matchWidth: 400, diff: 256 * KiB },
  search: { time: 30 * SECOND, pattern: 1000, wildcards: 5 },
  fetch: { size: 5 * MiB, time: 30 * SECOND, redirects: 5 },
} as const;
