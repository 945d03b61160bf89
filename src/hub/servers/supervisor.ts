import { UserError } from '../../base/errors.ts';
import { formatDuration, SECOND } from '../../base/units.ts';
import { limits } from '../limits.ts';
import type { MethodCall, Params } from '../peer.ts';
import type { Server } from '../registry/available.ts';
import { Connection, type ConnectOptions, ServerLost } from './connection.ts';
import { SessionForgotten } from './server-run.ts';

export interface SupervisorOptions extends ConnectOptions {
  onReady(connection: Connection): void;
  onPause(): void;
  log(text: string): void;
}

/** Keeps a server available: starts it on need and again after a crash, and rests it when it keeps failing. */
export class Supervisor {
  /** The current run, which may still be starting. */
  connection: Connection | undefined;
  private readonly unclosed = new Set<Connection>();
  private failures = 0;
  private pause: { until: number; reason: string; timer: NodeJS.Timeout } | undefined;
  private isClosed = false;

  constructor(
    readonly server: Server,
    private readonly options: SupervisorOptions,
  ) {}

  get isPaused(): boolean {
    return this.pause !== undefined;
  }

  async connect(): Promise<Connection> {
    if (this.pause || this.isClosed) {
      const wait = formatDuration((this.pause?.until ?? 0) - Date.now());
      throw new UserError(
        `The server "${this.server.entry.name}" is paused after failing again: ${this.pause?.reason}`,
        `(It returns by itself in ${wait}.)`,
      );
    }
    this.connection ??= this.start();
    const { connection } = this;
    await connection.ready.catch(({ message }) => {
      throw new UserError(`The server "${this.server.entry.name}" did not start:`, message);
    });
    return connection;
  }

  /** A request that may have run is never sent again. */
  async ask(request: MethodCall, signal?: AbortSignal, mayRenewSession = true): Promise<Params> {
    const { name, timeout } = this.server.entry;
    const connection = await this.connect();
    try {
      const result = await connection.ask(request, timeout ? timeout * SECOND : limits.call, signal);
      // A server that lists its tools but dies of each call is still failing.
      if (!request.method.endsWith('/list')) this.failures = 0;
      return result;
    } catch (error) {
      if (error instanceof SessionForgotten && mayRenewSession) {
        this.retire(connection);
        return this.ask(request, signal, false);
      }
      if (!(error instanceof ServerLost || error instanceof SessionForgotten)) throw error;
      throw new UserError(
        `The server "${name}" stopped during the request: ${error.message}.`,
        'The request was not repeated.',
      );
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.connection = undefined;
    clearTimeout(this.pause?.timer);
    await Promise.all([...this.unclosed].map((connection) => connection.close()));
  }

  private start(): Connection {
    const connection = new Connection(this.server, this.options);
    let readyAt = Number.POSITIVE_INFINITY;
    this.unclosed.add(connection);
    connection.ready.then(
      () => {
        readyAt = Date.now();
        this.options.onReady(connection);
      },
      () => {},
    );
    void connection.lost.then(async (reason) => {
      if (this.connection === connection) this.noteFailure(reason, Date.now() - readyAt);
      await connection.close();
      this.unclosed.delete(connection);
    });
    return connection;
  }

  /** Other requests on the old session get a moment to hear that they, too, were turned away. */
  private retire(connection: Connection): void {
    if (this.connection === connection) this.connection = undefined;
    setTimeout(() => connection.close(), limits.farewell).unref();
  }

  private noteFailure(reason: string, uptime: number): void {
    this.connection = undefined;
    this.failures = uptime > limits.healthyUptime ? 1 : this.failures + 1;
    this.options.log(`${uptime < 0 ? 'did not start' : 'stopped'}: ${reason}`);
    if (this.failures < limits.failuresBeforePause) return;
    const length = Math.min(limits.firstPause * 2 ** (this.failures - limits.failuresBeforePause), limits.longestPause);
    const timer = setTimeout(() => {
      this.pause = undefined;
      this.connection = this.start();
    }, length);
    this.pause = { until: Date.now() + length, reason, timer };
    this.options.log(`paused for ${formatDuration(length)}`);
    this.options.onPause();
  }
}
