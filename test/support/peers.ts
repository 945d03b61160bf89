import { once } from 'node:events';
import { Endpoint, EndpointTicket, RelayMode, SecretKey } from '@number0/iroh';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { Inbox } from './inbox.ts';

// Clients that do what the app does. They share no code with the product.

export const request = (id: unknown, method: string, params?: unknown) =>
  JSON.stringify({ jsonrpc: '2.0', id, method, params });

export abstract class Peer {
  lines = new Inbox<string>();
  closed: Promise<{ code: number; reason: string }>;
  #nextId = 1000;

  abstract send(message: string | Buffer): Promise<unknown>;
  /** Sends one message in as many pieces as it has bytes. */
  abstract trickle(message: string): Promise<unknown>;
  /** Leaves without a word of farewell. */
  abstract drop(): void;
  abstract pause(): void;
  abstract resume(): void;

  async next() {
    return JSON.parse(await this.lines.next());
  }

  async call(method: string, params?: unknown) {
    const id = this.#nextId++;
    await this.send(request(id, method, params));
    const isReply = (line: string) => {
      const message = line.includes(`${id}`) ? JSON.parse(line) : {};
      return message.id === id && !message.method;
    };
    return JSON.parse(await this.lines.find(isReply));
  }
}

export class WebSocketPeer extends Peer {
  constructor(public socket: WebSocket) {
    super();
    socket.on('message', (data, isBinary) => this.lines.push(isBinary ? 'a binary frame' : data.toString()));
    this.closed = new Promise((resolve) => {
      socket.on('close', (code, reason) => {
        this.lines.end(() => `closed with ${code} ${reason}`);
        resolve({ code, reason: reason.toString() });
      });
    });
  }

  static async dial(url: string, options: WebSocket.ClientOptions = {}) {
    const socket = new WebSocket(url, options);
    onTestFinished(() => socket.terminate());
    const peer = new WebSocketPeer(socket.on('error', () => {}));
    await once(socket, 'open');
    return peer;
  }

  send = (message: string | Buffer) => new Promise((sent) => this.socket.send(message, { binary: false }, sent));
  drop = () => this.socket.terminate();
  pause = () => this.socket.pause();
  resume = () => this.socket.resume();

  async trickle(message: string) {
    const bytes = Buffer.from(message);
    for (const [index, byte] of bytes.entries()) {
      await new Promise((sent) =>
        this.socket.send(Buffer.of(byte), { binary: false, fin: index === bytes.length - 1 }, sent),
      );
    }
  }
}

export const numbers = (text: string | Buffer) => Array.from(Buffer.from(text));

export class IrohPeer extends Peer {
  #writing = Promise.resolve();
  #gate = Promise.resolve();
  resume = () => {};
  /** Settles when the stream ends: true if it was finished, false if it broke. */
  finished: Promise<boolean>;

  constructor(
    public connection,
    public stream,
  ) {
    super();
    this.closed = connection.closed().then((text) => {
      const [, reason = text, code = -1] = /^closed by peer: (.*) \(code (\d+)\)$/.exec(text) ?? [];
      return { code: Number(code), reason };
    });
    this.finished = this.#read().then(
      () => true,
      () => false,
    );
    this.finished.then(() => this.lines.end(() => `${connection.closeReason()}`));
  }

  async #read() {
    let parts: Uint8Array[] = [];
    for (;;) {
      await this.#gate;
      let chunk = Uint8Array.from(await this.stream.recv.read(65536));
      if (chunk.length === 0) return;
      for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10)) {
        this.lines.push(Buffer.concat([...parts, chunk.subarray(0, end)]).toString());
        parts = [];
        chunk = chunk.subarray(end + 1);
      }
      parts.push(chunk);
    }
  }

  write(bytes: Buffer) {
    for (let start = 0; start < bytes.length; start += 65536) {
      const slice = bytes.subarray(start, start + 65536);
      this.#writing = this.#writing.then(() => this.stream.send.writeAll(Array.from(slice))).catch(() => {});
    }
    return this.#writing;
  }

  send = (message: string | Buffer) => this.write(Buffer.concat([Buffer.from(message), Buffer.from('\n')]));
  drop = () => this.connection.close(0n, []);

  async trickle(message: string) {
    for (const byte of Buffer.from(`${message}\n`)) await this.write(Buffer.of(byte));
  }

  pause() {
    this.#gate = new Promise((open) => {
      this.resume = open;
    });
  }
}

/** A phone: one identity for all of its connections. */
export class Device {
  key = SecretKey.generate();
  id = this.key.public().toString();
  #endpoint;

  constructor(public relayUrl?: string) {}

  endpoint(alpns: string[] = []): Promise<Endpoint> {
    if (this.#endpoint) return this.#endpoint;
    const builder = Endpoint.builder();
    builder.applyMinimal();
    builder.relayMode(this.relayUrl ? RelayMode.customFromUrls([this.relayUrl]) : RelayMode.disabled());
    builder.secretKey(this.key.toBytes());
    builder.alpns(alpns.map(numbers));
    builder.bindAddr('127.0.0.1:0');
    this.#endpoint = builder.bind();
    onTestFinished(() => void this.#endpoint.then((endpoint) => endpoint.close()));
    return this.#endpoint;
  }

  async connect(ticket: string, alpn: string) {
    return (await this.endpoint()).connect(EndpointTicket.fromString(ticket).endpointAddr(), numbers(alpn));
  }

  async dial(ticket: string, protocol = 'mcp') {
    const connection = await this.connect(ticket, `thunderbolt/${protocol}/0`);
    return new IrohPeer(connection, await connection.openBi());
  }

  /** How the bridge closes a connection of this device that makes one request. */
  async refusal(ticket: string, protocol = 'mcp') {
    const connection = await this.connect(ticket, `thunderbolt/${protocol}/0`);
    const stream = await connection.openBi().catch(() => {});
    await stream?.send.writeAll(numbers(`${request(1, 'about')}\n`)).catch(() => {});
    return connection.closed();
  }
}
