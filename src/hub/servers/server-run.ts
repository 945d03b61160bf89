import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';

/** One run of a server: a process, or an HTTP session. */
export interface ServerRun {
  transport: Transport;
  /** Settles, with the reason, when the server is known to be gone. */
  lost: Promise<string>;
  close(): Promise<void>;
}

/** The server turned the request away unread, because it no longer knows our session. */
export class SessionForgotten extends Error {}
