import type { Trust } from '../allowlist/trust.ts';
import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import { type Child, type ChildOptions, startChild } from '../child/child.ts';
import type { Message } from '../messages/reader.ts';
import { type Arrival, BUSY, type Channel, type Ending, type Protocol } from '../transports/channel.ts';
import { withAbsoluteCwd } from './absolute-cwd.ts';
import { childChannel } from './child-channel.ts';
import { ChildPool } from './child-pool.ts';
import type { BridgeEvent, SessionInfo, SessionStatus } from './events.ts';
import { Session } from './session.ts';
import { toolCalledBy } from './tool-calls.ts';

export type Gate = Pick<Trust, 'admit' | 'check' | 'watch'>;

export interface BridgeOptions {
  protocol: Protocol;
  child: ChildOptions;
  warm: number | undefined;
  maxSessions: number;
  /** The largest message that the command may send. */
  maxReply: number;
  /** Judges peers that come with a node id. Without it, those are all refused. */
  trust: Gate | undefined;
  report(event: BridgeEvent): void;
}

const SHUTDOWN: Ending = { kind: 'shutdown', reason: 'the bridge is stopping' };

/** Admits peers, gives each a process of its own, and ends both. */
export class Bridge {
  private readonly pool: ChildPool;
  private readonly sessions = new Map<Session, () => SessionStatus>();
  /** Sessions that are over, but whose processes or last bytes are not gone yet. */
  private readonly closing = new Set<Session>();
  private sessionCount = 0;
  private isStopping = false;

  constructor(private readonly options: BridgeOptions) {
    const { child, warm, report } = options;
    this.pool = new ChildPool({
      warm,
      start: () => startChild({ ...child, onErrorLine: (line, pid) => report({ type: 'stderr', pid, line }) }),
      onSpareDied: (spare, { description }) => void this.reportDeadSpare(spare, description),
    });
  }

  async welcome(arrival: Arrival): Promise<void> {
    const { nodeId } = arrival;
    if (nodeId !== undefined) {
      const verdict = await this.options.trust?.admit(nodeId);
      if (!verdict?.allowed) return this.refuse(arrival, { kind: 'refused', reason: verdict?.reason ?? 'not allowed' });
    }
    const channel = await arrival.accept();
    if (!channel) return;
    for (let hasWaited = false; this.isFull && (!hasWaited || this.closing.size > 0); hasWaited = true) {
      await this.awaitPlace();
    }
    if (this.isStopping) return arrival.refuse(SHUTDOWN);
    if (this.isFull) return this.refuse(arrival, BUSY);
    // The waits above can be long, and the device may have been revoked meanwhile.
    const verdict = nodeId === undefined ? undefined : this.options.trust?.check(nodeId);
    if (verdict?.allowed === false) return this.refuse(arrival, { kind: 'refused', reason: verdict.reason });
    await this.serve(channel, nodeId, verdict?.label);
  }

  liveSessions(): SessionStatus[] {
    return [...this.sessions].flatMap(([session, describe]) => (this.closing.has(session) ? [] : describe()));
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    const sessions = [...this.sessions.keys()];
    for (const session of sessions) session.close(SHUTDOWN);
    await Promise.all([this.pool.close(), ...sessions.map(({ closed }) => closed)]);
  }

  private get isFull(): boolean {
    return this.sessions.size >= this.options.maxSessions;
  }

  /** Someone who reconnects at once can arrive before the news that they left, and then waits for the old process. */
  private awaitPlace(): Promise<unknown> {
    return this.closing.size > 0
      ? Promise.race([...this.closing].map(({ closed }) => closed))
      : delay(limits.session.placeGrace);
  }

  private refuse(arrival: Arrival, ending: Ending): void {
    arrival.refuse(ending);
    this.options.report({ type: 'refused', nodeId: arrival.nodeId, reason: ending.reason });
  }

  private async serve(channel: Channel, nodeId: SessionInfo['nodeId'], label: SessionInfo['label']): Promise<void> {
    const { protocol, maxReply, trust, report } = this.options;
    const child = this.pool.take();
    const info: SessionInfo = { number: ++this.sessionCount, nodeId, label, pid: child.pid, startedAt: Date.now() };
    const session = new Session(channel, childChannel(child, maxReply), {
      rewrite: protocol === 'acp' ? (message: Message) => withAbsoluteCwd(message, process.cwd()) : undefined,
      onPassed: (from, envelope) => {
        const tool = toolCalledBy(protocol, from, envelope);
        if (tool !== undefined) report({ type: 'tool', session: info, tool });
      },
      onFault: (from, fault, message) => report({ type: 'fault', pid: child.pid, from, fault, message }),
    });
    this.sessions.set(session, () => {
      const { client: bytesIn, server: bytesOut } = session.bytesFrom;
      return { ...info, path: 'local', rttMs: undefined, ...channel.link?.(), bytesIn, bytesOut };
    });
    // Not read off the ending, since a peer can close with any code that it likes.
    let wasRevoked = false;
    const cutOff = (reason: string): void => {
      wasRevoked = true;
      session.close({ kind: 'refused', reason });
    };
    const unwatch = nodeId && trust?.watch(nodeId, cutOff);
    report({ type: 'connected', session: info });

    const ending = await session.ending;
    report({ type: 'disconnected', session: info, ending, wasRevoked });
    this.closing.add(session);
    void this.pool.release(child);
    await session.closed;
    child.stdout.destroy();
    if (unwatch) unwatch();
    this.sessions.delete(session);
    this.closing.delete(session);
  }

  private async reportDeadSpare(spare: Child, description: string): Promise<void> {
    const { report, maxReply } = this.options;
    // Its last words may have gone to stdout.
    for await (const messages of childChannel(spare, maxReply).messages) {
      for (const message of messages) {
        if (message.fault) report({ type: 'fault', pid: spare.pid, from: 'server', fault: message.fault, message });
      }
    }
    report({ type: 'spare-died', pid: spare.pid, description });
  }
}
