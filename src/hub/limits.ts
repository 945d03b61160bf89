import { MINUTE, MiB, SECOND } from '../base/units.ts';

/** Every deadline and bound of the hub. Times are in milliseconds, sizes in bytes. */
export const limits = {
  message: 128 * MiB,
  call: 300 * SECOND,
  /** Long enough for npx or uvx to download a server. */
  start: 2 * MINUTE,
  /** How long a list waits for a server before it goes out without it. */
  list: 5 * SECOND,
  pages: 1000,
  /** A server that has run this long has its earlier failures forgiven. */
  healthyUptime: MINUTE,
  failuresBeforePause: 2,
  firstPause: 15 * SECOND,
  longestPause: 5 * MINUTE,
  ping: 5 * SECOND,
  farewell: SECOND,
  /** How long the user gets to answer a question. */
  question: 10 * MINUTE,
  rememberedTasks: 10_000,
  /** The most that model APIs take. */
  toolName: 64,
  configFile: 16 * MiB,
  trustedFile: 256 * MiB,
  oauth: { callback: 10 * MINUTE, request: 20 * SECOND, refreshAhead: MINUTE },
} as const;
