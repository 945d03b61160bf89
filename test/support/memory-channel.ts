import { deferred } from '../../src/base/wait.ts';
import { type Message, MessageReader } from '../../src/messages/reader.ts';
import type { Channel, Ending } from '../../src/transports/channel.ts';
import { Inbox } from '../../src/transports/inbox.ts';

/** A channel whose other side is the test. */
export class MemoryChannel implements Channel {
  messages = new Inbox({ pause() {}, resume() {} });
  received = [];
  closedWith: Ending | undefined;
  /** Stands for a reader that has not taken what was sent. */
  backlog: Promise<void> | undefined;
  taken = 0;
  #gone = deferred<Ending>();
  ended = this.#gone.promise;

  say(message: object | string) {
    const text = typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message });
    this.messages.add([new MessageReader(1 << 20).whole(Buffer.from(text))]);
  }

  endOutput() {
    this.messages.end();
  }

  leave(ending: Ending) {
    this.endOutput();
    this.#gone.resolve(ending);
  }

  async send(messages: readonly Message[]) {
    this.received.push(...messages.map(({ bytes }) => JSON.parse(`${bytes}`)));
    await this.backlog;
  }

  async close(ending: Ending, giveUp: AbortSignal) {
    const givenUp = new Promise((resolve) => giveUp.addEventListener('abort', resolve));
    if (!giveUp.aborted) await Promise.race([this.backlog, givenUp]);
    this.closedWith = ending;
  }

  progress = () => this.taken;
}
