import { KiB, MiB, SECOND } from '../base/units.ts';

/** The deadlines and bounds of kept conversations. Times are in milliseconds, sizes in bytes. */
export const limits = {
  record: {
    turn: 4 * MiB,
    /** Once all turns together hold this much, one that grows shrinks to `turnWhenFull`. */
    allTurns: 64 * MiB,
    turnWhenFull: 256 * KiB,
    /** What an entry costs beside its content. */
    overhead: 256,
    toolTitles: 2000,
    toolTitle: 200,
  },
  /** Prompts that wait behind a missed turn, in one conversation. */
  queuedPrompts: 4,
  /** Of a conversation's older missed turns, only the outcome is kept. */
  missedTurns: 8,
  /** How long an agent that was never prompted is kept, for a page that is reloading. */
  unprompted: 30 * SECOND,
  receipt: {
    /** The app saves a reply within a second, and is the one client that sends prompts again by itself. */
    afterReplyToApp: 2 * SECOND,
    afterReply: 30 * SECOND,
    atStop: 500,
    /** How long a connection that looks open gets to show that it is. */
    probe: 1500,
  },
  /** How far a client may fall behind an agent that also serves others. */
  backlog: 80 * MiB,
  /** Connections that join a running agent, because there is no room for another. */
  guests: 4,
  reopen: 30 * SECOND,
  /** How long an agent gets to end a turn that the owner stops. */
  cancel: 5 * SECOND,
  history: {
    conversations: 500,
    exchanges: 2000,
    ids: 100,
    /** A longer prompt or reply is compared only as a whole. */
    text: 2 * MiB,
    /** How many replies of a conversation are held as text, because the app may have only their start. */
    cutReplies: 8,
    /** How many of a prompt's last paragraphs may be where the user's own text starts. */
    paragraphs: 32,
    saveDelay: 100,
  },
} as const;
