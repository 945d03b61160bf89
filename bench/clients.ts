import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { Endpoint, EndpointTicket, RelayMode, SecretKey } from '@number0/iroh';
import { WebSocket } from 'ws';
import { textToNumbers, toBuffer, toNumbers } from '../src/transports/iroh/bytes.ts';
import { type Program, stop } from './machine.ts';

/** Has one request open at a time, and looks at no more of a message than its ends, so that it is not what is timed. */
export class Client {
  received = 0;
  onMessage: ((message: Buffer) => void) | undefined;
  private lastId = 0;
  private onReply = (_reply: Buffer): void => {};
  private parts: Buffer[] = [];

  constructor(
    private readonly send: (message: string) => unknown,
    readonly close: () => unknown,
  ) {}

  hear(message: Buffer): void {
    this.received++;
    this.onMessage?.(message);
    const head = message.toString('latin1', 0, 60);
    if (head.includes('"error"')) throw new Error(`${message}`);
    if (head.includes('"result"')) this.onReply(message);
  }

  hearChunk(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start)) {
      this.hear(
        this.parts.length > 0
          ? Buffer.concat([...this.parts.splice(0), chunk.subarray(start, end)])
          : chunk.subarray(start, end),
      );
    }
    if (start < chunk.length) this.parts.push(chunk.subarray(start));
  }

  ask(method: string, params: object | string = {}): Promise<Buffer> {
    return new Promise((resolve) => {
      this.onReply = resolve;
      this.send(
        `{"jsonrpc":"2.0","id":${++this.lastId},"method":"${method}","params":${typeof params === 'string' ? params : JSON.stringify(params)}}`,
      );
    });
  }

  call(input: object = {}, name = 'work'): Promise<Buffer> {
    return this.ask('tools/call', { name, arguments: input });
  }

  async listTools(): Promise<number> {
    await this.ask('initialize', {
      protocolVersion: '2025-06-18',
      capabilities: {},
      clientInfo: { name: 'bench', version: '1' },
    });
    await this.send('{"jsonrpc":"2.0","method":"notifications/initialized"}');
    return JSON.parse(`${await this.ask('tools/list')}`).result.tools.length;
  }
}

export function overStdio(child: Program): Client {
  const client = new Client(
    (message) => child.stdin.write(`${message}\n`),
    () => stop(child),
  );
  child.stdout.on('data', (chunk) => client.hearChunk(chunk));
  child.stderr.resume();
  return client;
}

export async function overWebSocket(url: string): Promise<Client> {
  const socket = new WebSocket(url, { skipUTF8Validation: true, perMessageDeflate: false });
  const client = new Client(
    (message) => socket.send(message),
    () => socket.close(),
  );
  socket.on('message', (message: Buffer) => client.hear(message));
  await once(socket, 'open');
  return client;
}

export async function overHttp(url: string): Promise<Client> {
  const agent = new Agent({ keepAlive: true });
  const headers: Record<string, string> = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  async function post(message: string): Promise<void> {
    const [response] = await once(request(url, { method: 'POST', agent, headers }).end(message), 'response');
    if (response.headers['mcp-session-id']) headers['mcp-session-id'] = response.headers['mcp-session-id'];
    const body = Buffer.concat(await response.toArray());
    if (body.includes('data: {')) client.hear(body.subarray(body.lastIndexOf('data: {') + 'data: '.length));
  }
  const client = new Client(post, () => agent.destroy());
  return client;
}

const key = SecretKey.generate();
export const DEVICE_ID: string = key.public().toString();
let endpoint: Promise<Endpoint> | undefined;

/** Through the binding, in this process. Its conversions make it too slow for bulk, where `dumbpipe` is the client. */
export async function overIroh(ticket: string): Promise<Client> {
  if (!endpoint) {
    const builder = Endpoint.builder();
    builder.applyMinimal();
    builder.relayMode(RelayMode.disabled());
    builder.secretKey(key.toBytes());
    endpoint = builder.bind();
  }
  const connection = await (await endpoint).connect(
    EndpointTicket.fromString(ticket).endpointAddr(),
    textToNumbers('thunderbolt/mcp/0'),
  );
  const { send, recv } = await connection.openBi();
  const client = new Client(
    (message) => send.writeAll(toNumbers(Buffer.from(`${message}\n`))),
    () => connection.close(0n, []),
  );
  (async () => {
    for (let bytes = await recv.read(65536); bytes.length > 0; bytes = await recv.read(65536)) {
      client.hearChunk(toBuffer(bytes));
    }
  })().catch(() => {});
  return client;
}

export const DEVICE_SECRET: string = Buffer.from(key.toBytes()).toString('hex');
