import { type Deferred, deferred } from '../base/wait.ts';
import type { Message } from '../messages/reader.ts';
import type { Channel, Ending } from '../transports/channel.ts';
import { Inbox } from '../transports/inbox.ts';

export interface LocalEnd {
  /** May return a promise that settles when there is room for more. */
  onMessages(messages: readonly Message[]): Promise<unknown> | undefined;
  onClose(ending: Ending): void;
}

/** A channel whose other end is code in this process, so that a `Session` can stand between that code and a peer. */
export class LocalChannel implements Channel {
  readonly messages = new Inbox({ pause: () => this.pause(), resume: () => this.resume() });
  private readonly ending = deferred<Ending>();
  readonly ended = this.ending.promise;
  private drained: Deferred<void> | undefined;

  constructor(private readonly local: LocalEnd) {}

  /** Set while what was put here is piling up. */
  get room(): Promise<void> | undefined {
    return this.drained?.promise;
  }

  put(message: Message): void {
    this.messages.add([message]);
  }

  /** Ends the channel from the local end, after what was put before. */
  end(ending: Ending): void {
    this.messages.end();
    this.resume();
    this.ending.resolve(ending);
  }

  async send(messages: readonly Message[]): Promise<void> {
    await this.local.onMessages(messages);
  }

  async close(ending: Ending): Promise<void> {
    this.local.onClose(ending);
    this.end(ending);
  }

  private pause(): void {
    this.drained = deferred();
  }

  private resume(): void {
    this.drained?.resolve();
    this.drained = undefined;
  }
}
