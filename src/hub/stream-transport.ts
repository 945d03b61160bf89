import type { Readable, Writable } from 'node:stream';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { errorReply } from '../messages/compose.ts';
import { ErrorCode } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { MessageBudget } from '../transports/message-budget.ts';
import { receiveLines, sendLines } from '../transports/stdio.ts';
import { limits } from './limits.ts';

/** MCP's stdio transport on any pair of streams. The SDK's own copies its whole buffer for each chunk that arrives. */
export class StreamTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Settles at the end of the input. */
  ended: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
    private readonly onStrayLine: (line: string) => void,
  ) {}

  async start(): Promise<void> {
    this.ended = this.read();
  }

  send(message: JSONRPCMessage): Promise<void> {
    return sendLines(this.output, [Buffer.from(JSON.stringify(message))]);
  }

  async close(): Promise<void> {
    if (!this.isClosed) this.onclose?.();
    this.isClosed = true;
  }

  private async read(): Promise<void> {
    for await (const messages of receiveLines(this.input, new MessageBudget(limits.message))) {
      for (const message of messages) {
        if (message.fault) this.reject(message);
        else for (const each of [JSON.parse(message.bytes.toString())].flat()) this.onmessage?.(each);
      }
    }
  }

  private reject({ bytes, fault, envelopes: [envelope] }: Message): void {
    const failure = errorReply(envelope?.id, ErrorCode.Internal, `The message ${fault?.description}.`).bytes;
    if (envelope?.kind === 'response') this.onmessage?.(JSON.parse(failure.toString()));
    else if (envelope?.kind === 'request') void sendLines(this.output, [failure]);
    else this.onStrayLine(bytes.toString('utf8', 0, 2000));
  }
}
