import type { Refusal } from '../allowlist/refusal.ts';
import type { NodeId } from '../tickets/node-id.ts';
import {
  type Arrival,
  type Channel,
  type Ending,
  type NetworkPath,
  nodeIdOf,
  type Proof,
  type Protocol,
  SHUTDOWN,
} from '../transports/channel.ts';
import { type Admission, endingFor } from './admission.ts';
import type { Backend, Place } from './backend.ts';
import { type BridgeEvent, faultEvent, type SessionInfo } from './events.ts';
import { Session } from './session.ts';
import { toolCalledBy } from './tool-calls.ts';

export interface BridgeOptions {
  protocol: Protocol;
  admission: Admission;
  backend: Backend;
  report(event: BridgeEvent): void;
}

export interface SessionStatus extends Omit<SessionInfo, 'proof'>, NetworkPath {
  nodeId: NodeId | undefined;
  pid: number | undefined;
  bytesIn: number;
  bytesOut: number;
}

const GAVE_WAY: Ending = { kind: 'lost', reason: 'it was suspended, and a new session needed its place' };

/** Admits clients, joins each to the backend in a session, and cuts off those that stop being allowed. */
export class Bridge {
  private readonly sessions = new Map<Session, () => SessionStatus>();
  private sessionCount = 0;
  private isStopping = false;

  constructor(private readonly options: BridgeOptions) {}

  async handleArrival(arrival: Arrival): Promise<void> {
    const { admission } = this.options;
    const { proof } = arrival;
    const firstVerdict = await admission.admit(proof);
    if (!firstVerdict.allowed) return this.refuse(arrival, firstVerdict.refusal);
    const client = await arrival.accept();
    if (!client) return;
    const place = await this.reserve(proof);
    // The waits above can be long, and the device may have been revoked meanwhile.
    const verdict = admission.check(proof);
    if (place && verdict.allowed && !this.isStopping) {
      return this.serve(client, place, {
        number: ++this.sessionCount,
        proof,
        label: verdict.label,
        startedAt: Date.now(),
      });
    }
    place?.cancel();
    if (this.isStopping) arrival.refuse(SHUTDOWN);
    else this.refuse(arrival, verdict.allowed ? 'busy' : verdict.refusal);
    // What the client has sent counts against the bridge's memory until it is read.
    for await (const _ of client.messages);
  }

  liveSessions(): SessionStatus[] {
    return [...this.sessions].flatMap(([session, describe]) => (session.isLive ? describe() : []));
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    // The backend goes first, so that what it has to tell its clients is still delivered.
    const backendStopped = this.options.backend.stop();
    const sessions = [...this.sessions.keys()];
    for (const session of sessions) session.close(SHUTDOWN);
    await Promise.all([backendStopped, ...sessions.map(({ closed }) => closed)]);
  }

  /**
   * A suspended session gives way when there is no room. A client that was killed looks like one that sleeps, and is
   * most likely the one that the same device now replaces.
   */
  private async reserve(proof: Proof): Promise<Place | undefined> {
    const { backend } = this.options;
    const place = await backend.reserve(proof);
    if (place) return place;
    const suspended = [...this.sessions].filter(
      ([session, describe]) => session.isLive && describe().path === 'suspended',
    );
    const [session] = suspended.find(([, describe]) => describe().nodeId === nodeIdOf(proof)) ?? suspended[0] ?? [];
    if (!session) return undefined;
    session.abort(GAVE_WAY);
    await session.closed;
    return backend.reserve(proof);
  }

  private refuse(arrival: Arrival, refusal: Refusal | 'busy'): void {
    arrival.refuse(endingFor(refusal));
    this.options.report({ type: 'refused', proof: arrival.proof, refusal });
  }

  private async serve(client: Channel, place: Place, info: SessionInfo): Promise<void> {
    const { protocol, admission, report } = this.options;
    const server = place.open(info);
    const { pid } = server;
    const session = new Session(client, server, {
      onPassed: (from, envelope) => {
        const tool = protocol === 'mcp' && from === 'client' ? toolCalledBy(envelope) : undefined;
        if (tool !== undefined) report({ type: 'tool', session: info, tool });
      },
      onFault: (from, fault, message) => report(faultEvent(from, fault, message, pid)),
    });
    this.sessions.set(session, () => {
      const { proof, ...shown } = this.withCurrentLabel(info);
      const { client: bytesIn, server: bytesOut } = session.bytesFrom;
      const path = client.networkPath?.() ?? { path: 'local', rttMs: undefined };
      return { ...shown, nodeId: nodeIdOf(proof), pid, ...path, bytesIn, bytesOut };
    });
    // The ending cannot tell this, because a client can close with any code that it likes.
    let wasRevoked = false;
    const endWatch = admission.watch(info.proof, (refusal) => {
      wasRevoked = true;
      session.close(endingFor(refusal));
    });
    report({ type: 'connected', session: info, pid });

    const ending = await session.ending;
    report({ type: 'disconnected', session: this.withCurrentLabel(info), pid, ending, wasRevoked });
    await session.closed;
    endWatch();
    this.sessions.delete(session);
  }

  /** A device that was paired at the prompt gets its label only after it has connected. */
  private withCurrentLabel(info: SessionInfo): SessionInfo {
    const verdict = this.options.admission.check(info.proof);
    if (verdict.allowed) info.label = verdict.label;
    return info;
  }
}
