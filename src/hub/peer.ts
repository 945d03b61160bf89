import { setMaxListeners } from 'node:events';
import { Protocol } from '@modelcontextprotocol/sdk/shared/protocol.js';
import {
  LATEST_PROTOCOL_VERSION,
  McpError,
  ResultSchema,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/sdk/types.js';
import { version } from '../../package.json';
import { errorMessage, UserError } from '../base/errors.ts';
import { unlessAborted } from '../base/wait.ts';

export type Params = Record<string, unknown>;
/** A request or a notification, without its id. */
export type MethodCall = { method: string; params?: Params | undefined };

export interface Handlers {
  onRequest(request: MethodCall, signal: AbortSignal): Promise<Params>;
  onNotification(notification: MethodCall): void;
}

export const HUB_INFO = { name: 'thunderbolt', title: 'Thunderbolt hub', version };

export function agreeOnVersion(wanted: unknown): string {
  return SUPPORTED_PROTOCOL_VERSIONS.find((known) => known === wanted) ?? LATEST_PROTOCOL_VERSION;
}

/** A JSON-RPC error, with the message as its sender wrote it. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

const CONNECTION_CLOSED = -32000;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;

export class TimedOut extends UserError {}

/**
 * One end of an MCP connection, on the SDK's request tracking and cancellation. The SDK's own client and server drop
 * the fields and methods that they do not know, which a hub has to pass on.
 */
export class Peer extends Protocol<MethodCall, MethodCall, Params> {
  private readonly silenced = new AbortController();

  constructor({ onRequest, onNotification }: Handlers) {
    super();
    setMaxListeners(0, this.silenced.signal);
    // Progress tokens pass through as they are.
    this.removeNotificationHandler('notifications/progress');
    this.fallbackRequestHandler = ({ method, params }, { signal }) => onRequest({ method, params }, signal);
    this.fallbackNotificationHandler = async ({ method, params }) => onNotification({ method, params });
  }

  /** Fails what is being asked of a peer whose input has ended, while our answers can still go out. */
  stopAsking(): void {
    this.silenced.abort();
  }

  async ask(request: MethodCall, timeout: number, signal?: AbortSignal): Promise<Params> {
    try {
      const result = await unlessAborted(
        this.silenced.signal,
        this.request(request, ResultSchema, { timeout, signal }),
      );
      if (!result) throw new RpcError(CONNECTION_CLOSED, 'The other side has left.');
      return result;
    } catch (error) {
      if (!(error instanceof McpError)) throw error;
      const isOurTimeout = (error.data as Params | undefined)?.timeout === timeout;
      if (isOurTimeout) throw new TimedOut(`No answer came in ${timeout / 1000} s.`, 'The request was cancelled.');
      throw new RpcError(error.code, errorMessage(error).replace(/^MCP error -?\d+: /, ''), error.data);
    }
  }

  /** A peer that has gone misses nothing by missing a notification. */
  tell(notification: MethodCall): Promise<void> {
    return this.notification(notification).catch(() => {});
  }

  // Whether a method is supported is for the real client or server to say.
  protected assertCapabilityForMethod(): void {}
  protected assertNotificationCapability(): void {}
  protected assertRequestHandlerCapability(): void {}
  protected assertTaskCapability(): void {}
  protected assertTaskHandlerCapability(): void {}
}
