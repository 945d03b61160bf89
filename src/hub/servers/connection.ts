import { UserError } from '../../base/errors.ts';
import { networkProblem } from '../../base/http.ts';
import { createRedactor } from '../../base/secrets.ts';
import { truncate } from '../../base/text.ts';
import { deferred, within } from '../../base/wait.ts';
import { limits } from '../limits.ts';
import {
  agreeOnVersion,
  type Handlers,
  HUB_INFO,
  type MethodCall,
  type Params,
  Peer,
  RpcError,
  TimedOut,
} from '../peer.ts';
import type { Server } from '../registry/available.ts';
import { revealed } from '../registry/vault.ts';
import { openProcess } from './process-run.ts';
import { type ServerRun, SessionForgotten } from './server-run.ts';

export interface ConnectOptions extends Handlers {
  /** What the real client said of itself, for the server to adapt to. */
  client: { protocolVersion?: unknown; capabilities?: unknown };
  /** Gets the server's own output, without its secrets. */
  onOutput(line: string): void;
}

/** The connection ended, or never came about. */
export class ServerLost extends Error {}

async function openHttpFor({ entry, project }: Server, onSecret: (secret: string) => void): Promise<ServerRun> {
  const [{ openHttp }, { AccessTokens }] = await Promise.all([import('./http-run.ts'), import('../oauth/tokens.ts')]);
  return openHttp(entry, project ? undefined : new AccessTokens(entry, onSecret));
}

/** One run of a server, from its handshake to its end. */
export class Connection {
  capabilities: Record<string, Params | undefined> = {};
  /** Rejects with `ServerLost`. */
  readonly ready: Promise<void>;
  readonly lost: Promise<string>;
  private readonly loss = deferred<string>();
  private readonly peer: Peer;
  private readonly run: Promise<ServerRun>;
  private readonly secrets = new Set<string>();
  private reason: string | undefined;
  private stopped: Promise<void> | undefined;
  private isPinging = false;

  constructor(server: Server, options: ConnectOptions) {
    this.lost = this.loss.promise;
    this.peer = new Peer(options);
    this.run = this.open(server, options);
    this.ready = this.shakeHands(options).catch((error) => {
      throw new ServerLost(this.end(networkProblem(error)));
    });
  }

  /** Throws the server's own `RpcError`, `TimedOut`, `SessionForgotten` or `ServerLost`. */
  async ask(request: MethodCall, timeout: number, signal?: AbortSignal): Promise<Params> {
    try {
      return await this.peer.ask(request, timeout, signal);
    } catch (error) {
      if (this.reason !== undefined) throw new ServerLost(this.reason);
      if (error instanceof RpcError) {
        throw new RpcError(error.code, this.redact(error.message), this.redactData(error.data));
      }
      if (error instanceof TimedOut || error instanceof SessionForgotten || signal?.aborted) throw error;
      throw new UserError(`The request failed: ${this.describe(networkProblem(error))}`, 'It was not repeated.');
    }
  }

  tell(notification: MethodCall): Promise<void> {
    return this.peer.tell(notification);
  }

  async close(): Promise<void> {
    this.end('the hub closed it');
    await this.stopped;
  }

  private redact(text: string): string {
    return createRedactor([...this.secrets])(text);
  }

  private redactData(data: unknown): unknown {
    return (
      data && JSON.parse(JSON.stringify(data), (_, value) => (typeof value === 'string' ? this.redact(value) : value))
    );
  }

  private describe(problem: string): string {
    return truncate(this.redact(problem), 600);
  }

  private async open(server: Server, { onOutput }: ConnectOptions): Promise<ServerRun> {
    // A project's texts are never unsealed: it could copy a sealed value from the user's own file.
    const { entry, secrets } = await revealed(server.entry, !server.project);
    for (const secret of [...secrets, ...(server.secrets ?? [])]) this.secrets.add(secret);
    const clear = { ...server, entry };
    if (entry.url) return openHttpFor(clear, (secret) => this.secrets.add(secret));
    return openProcess(clear, (line) => onOutput(this.redact(line)));
  }

  private async shakeHands({ client }: ConnectOptions): Promise<void> {
    const { transport, lost } = await this.run;
    void lost.then((reason) => this.end(reason));
    if (
      !(await within(
        limits.start,
        this.peer.connect(transport).then(() => true),
      ))
    )
      throw new Error('it did not answer');
    const params = {
      protocolVersion: agreeOnVersion(client.protocolVersion),
      capabilities: client.capabilities ?? {},
      clientInfo: HUB_INFO,
    };
    const result = await this.peer.ask({ method: 'initialize', params }, limits.start);
    this.capabilities = Object(result.capabilities);
    transport.setProtocolVersion?.(`${result.protocolVersion}`);
    await this.peer.tell({ method: 'notifications/initialized' });
    this.peer.onerror = (error) => void (error instanceof SessionForgotten || this.checkAlive());
  }

  /** An HTTP transport reports a broken stream but leaves its call waiting, so we find out whether the server is gone. */
  private async checkAlive(): Promise<void> {
    if (this.isPinging || this.reason !== undefined) return;
    this.isPinging = true;
    await this.peer.ask({ method: 'ping' }, limits.ping).catch((error) => {
      if (!(error instanceof RpcError || error instanceof TimedOut)) this.end(networkProblem(error));
    });
    this.isPinging = false;
  }

  /** Every way to end comes through here. Returns the reason that came first. */
  private end(reason: string): string {
    if (this.reason !== undefined) return this.reason;
    this.reason = this.describe(reason);
    this.loss.resolve(this.reason);
    this.stopped = this.run.then(
      (run) => run.close().finally(() => this.peer.close()),
      () => {},
    );
    return this.reason;
  }
}
