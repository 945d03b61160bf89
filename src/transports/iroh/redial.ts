import type { BiStream, Connection, Endpoint } from '@number0/iroh';
import { delay, unlessAborted, within } from '../../base/wait.ts';
import type { Message } from '../../messages/reader.ts';
import type { Channel, Ending, NetworkPath } from '../channel.ts';
import type { MessageBudget } from '../message-budget.ts';
import { ResumableChannel, type ResumableState } from '../resumable/channel.ts';
import { formatHello, GONE, newSessionId } from '../resumable/hello.ts';
import { resumeLimits } from '../resumable/limits.ts';
import type { Link } from '../resumable/link.ts';
import { toBuffer } from './bytes.ts';
import { freeClosedEndpoints } from './collect.ts';
import { openStream } from './connection.ts';
import { closeEndpoint } from './endpoint.ts';
import { dropConnection, irohLink } from './link.ts';

export interface RedialOptions {
  budget: MessageBudget;
  /** An endpoint under a new throwaway key. */
  bind(): Promise<Endpoint>;
  /** `undefined` if the bridge answers but cannot resume sessions. */
  connect(endpoint: Endpoint): Promise<Connection | undefined>;
  delegate(endpoint: Endpoint): number[];
  onPause(isPaused: boolean): void;
}

const { every, attempt, leastGap } = resumeLimits.redial;

/** A connection with its streams open, on which nothing has been said. */
export interface Dialed {
  endpoint: Endpoint;
  connection: Connection;
  data: BiStream;
  control: BiStream;
}

export async function openStreams(endpoint: Endpoint, connection: Connection): Promise<Dialed> {
  return { endpoint, connection, data: await openStream(connection), control: await openStream(connection) };
}

/**
 * The dialer's end of a resumable session. It dials again for as long as the session is suspended.
 *
 * Each attempt has an endpoint of its own. An old one may sit on the sockets of a network that is gone, or on a dead
 * connection to the relay, and closing its endpoint is the only way to cancel an attempt.
 */
export class RedialingChannel implements Channel {
  readonly messages: Channel['messages'];
  readonly ended: Promise<Ending>;
  private readonly channel: ResumableChannel;
  private readonly sessionId = newSessionId();
  private linkCount = 0;
  private lastAttemptAt = Number.NEGATIVE_INFINITY;
  private dialing = new AbortController();
  /** Settles when the newest link's endpoint has closed, and so has sent the close code. */
  private endpointClosed = Promise.resolve();

  constructor(
    first: Dialed,
    private readonly options: RedialOptions,
  ) {
    const { budget, onPause } = options;
    const onState = (state: ResumableState): void => this.dialWhileSuspended(state);
    this.channel = new ResumableChannel(this.greet(first), { side: 'dialer', budget, onPause, onState });
    this.messages = this.channel.messages;
    this.ended = this.channel.ended;
  }

  send(messages: readonly Message[]): Promise<void> {
    return this.channel.send(messages);
  }

  async close(ending: Ending, giveUp: AbortSignal): Promise<void> {
    await this.channel.close(ending, giveUp);
    await this.endpointClosed;
  }

  networkPath(): NetworkPath {
    return this.channel.networkPath();
  }

  /** Takes no time, so that the bridge never gets a hello on a link that this side does not use. */
  private greet({ endpoint, connection, data, control }: Dialed): Link {
    const link = irohLink(connection, data, control);
    const hello = formatHello({ sessionId: this.sessionId, linkNumber: this.linkCount++ });
    const greeted = link.data.write(Buffer.concat([toBuffer(this.options.delegate(endpoint)), hello]));
    this.endpointClosed = link.closed.then(() => closeEndpoint(endpoint));
    return { ...link, data: { ...link.data, write: (bytes) => greeted.then(() => link.data.write(bytes)) } };
  }

  private dialWhileSuspended(state: ResumableState): void {
    this.dialing.abort();
    if (state !== 'suspended') return;
    this.dialing = new AbortController();
    void this.keepDialing(this.dialing.signal);
  }

  private async keepDialing(cancelled: AbortSignal): Promise<void> {
    if (performance.now() - this.lastAttemptAt < leastGap) await delay(leastGap);
    while (!cancelled.aborted) {
      this.lastAttemptAt = performance.now();
      // An attempt fails for as long as the network is down, and the next one is already planned.
      this.tryToResume(cancelled).catch(() => {});
      await delay(every);
      if (!cancelled.aborted) freeClosedEndpoints();
    }
  }

  private async tryToResume(cancelled: AbortSignal): Promise<void> {
    const endpoint = await this.options.bind();
    const dialed = await within(attempt, unlessAborted(cancelled, this.dial(endpoint))).catch(() => undefined);
    if (dialed && !cancelled.aborted) return this.channel.attach(this.greet(dialed));
    if (dialed) dropConnection(dialed.connection);
    await closeEndpoint(endpoint);
  }

  private async dial(endpoint: Endpoint): Promise<Dialed | undefined> {
    const connection = await this.options.connect(endpoint);
    if (connection) return openStreams(endpoint, connection);
    // Another program has taken the place of the bridge that had the session.
    this.channel.abort(GONE);
    return undefined;
  }
}
