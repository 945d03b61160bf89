import type { Rate } from './token-bucket.ts';
import { DAY, HOUR, KiB, MINUTE, MiB, SECOND } from './units.ts';

/** Every deadline and bound of the bridge and of `connect`. Times are in milliseconds, sizes in bytes. */
export const limits = {
  message: {
    size: 64 * MiB,
    /** The app drops an iroh connection on a longer line. */
    sizeTowardIroh: 16 * MiB,
    nesting: 1000,
    batch: 1000,
    /** The longest id or method name, as written. */
    field: KiB,
    /** What the large messages of all sessions may hold together, beside one more message in each direction. */
    heldFromClients: 96 * MiB,
    heldFromServers: 64 * MiB,
    /** The part of each that is for messages up to `ordinary`. */
    heldForOrdinary: 32 * MiB,
    ordinary: 4 * MiB,
    /** How much of a stray line reaches the log. */
    excerpt: 2 * KiB,
  },
  session: {
    count: 32,
    /** How long an agent is kept without a connection. */
    keep: HOUR,
    /** How far a sender may run ahead of its reader, in each direction. */
    buffered: 256 * KiB,
    /** How long a client waits for a place to fall free. */
    placeGrace: 100,
    unanswered: 100_000,
    /** How long replies are awaited after the client's end of input. */
    lastReplies: 10 * MINUTE,
    /** How long a client may read nothing of what an ended command left. */
    flush: MINUTE,
    flushAtShutdown: SECOND,
    /** How far apart one side's end of output and its exit may be. */
    settle: SECOND,
    /** A device is cut off at the second check in a row that fails. */
    trustCheck: 200,
    idleTrustCheck: 5 * SECOND,
    /** How often a bridge tries to store a revocation that `iroh revoke` could not. */
    revocationRetry: SECOND,
  },
  child: {
    afterEndOfInput: SECOND,
    afterSigterm: 2 * SECOND,
    /** With two trust checks, this keeps the end of a revoked device's agent under a second. */
    afterQuickSigterm: 250,
    /** For what a dead command leaves behind, which may hold its output open. */
    leftovers: SECOND,
    afterSigkill: SECOND,
    poll: 20,
    probe: 5 * SECOND,
    errorLine: 16 * KiB,
  },
  handshake: {
    time: 10 * SECOND,
    concurrent: 256,
    all: { perSecond: 200, burst: 400 } satisfies Rate,
    perSource: { perSecond: 10, burst: 50 } satisfies Rate,
    rememberedSources: 4096,
    logged: { perSecond: 0.1, burst: 10 } satisfies Rate,
    /** How long an admitted device may take to open its stream. */
    firstByte: 30 * SECOND,
    dial: 20 * SECOND,
  },
  iroh: {
    /** Bytes are converted on the JavaScript thread, so longer slices would stall other sessions. */
    slice: 32 * KiB,
    /** After this the ticket goes out without a relay. */
    firstRelay: 2 * SECOND,
    relayCheck: 2 * SECOND,
    /** How long a peer that has received everything gets to read it before the connection closes. */
    linger: 250,
    /** How long a dialer that has finished waits for the bridge to do the same. */
    bridgeFinish: 5 * SECOND,
    close: SECOND,
  },
  webSocket: {
    ping: 15 * SECOND,
    missedPings: 2,
    pausedProbe: 250,
    /** A larger message goes out in parts of this size, each of which shows that its reader is alive. */
    fragment: MiB,
    /** A frame is held whole, so one this far past the message limit closes the socket instead of getting an error. */
    oversizeTolerance: 16 * MiB,
    close: SECOND,
  },
  account: {
    /** With `request`, this keeps a revocation in the app under 15 s. */
    poll: 10 * SECOND,
    request: 4 * SECOND,
    idlePoll: 5 * MINUTE,
    betweenRequests: SECOND,
    /** How long a connection waits for a fresh list. */
    admission: 5 * SECOND,
    /** How long the last list holds while the backend is down. */
    outage: 15 * MINUTE,
    /** For a backend that does not say how long its code lasts. */
    signIn: 15 * MINUTE,
    quickestSignInPoll: 100,
  },
  pairing: {
    /** The app gives a handshake 30 s. */
    hold: 25 * SECOND,
    held: 16,
    betweenQuestions: 2 * SECOND,
    labelQuestion: MINUTE,
    knocks: 50,
    knockAge: DAY,
    betweenWrites: SECOND,
  },
  audit: { fileSize: 5 * MiB, files: 4, delay: 50, readSize: 256 * KiB, followPoll: 200 },
  control: {
    status: 2 * SECOND,
    refresh: 6 * SECOND,
    stop: 15 * SECOND,
    serviceManager: 2 * MINUTE,
    serviceStop: 30 * SECOND,
    serviceStopPoll: 100,
  },
  doctor: { relay: 5 * SECOND, reply: 30 * SECOND, pages: 100 },
  lock: { patience: 30 * SECOND, check: 500 },
  log: { buffered: 4 * MiB, lastLines: 2 * SECOND, serviceFile: 5 * MiB, serviceFileCheck: MINUTE },
} as const;
