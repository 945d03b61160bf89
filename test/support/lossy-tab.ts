import { App } from './app.ts';
import { Inbox } from './inbox.ts';
import type { Peer } from './peers.ts';

export interface Loss {
  /** How many dials and messages, in either direction, still get through. */
  after: number;
  how: 'closed' | 'silently';
  reloads: boolean;
  /** For how many milliseconds a silently lost connection still looks open. */
  lingers: number;
}

/** A tab of the app whose connection is lost at an exact point. */
export class LossyTab {
  app = new App(() => this.#dial());
  /** The text of each prompt that was written to the present connection. */
  written: string[] = [];
  /** The kind of message at which each loss fell. */
  lossPoints: string[] = [];
  #planned: Loss | undefined;
  #peer: Peer | undefined;
  #lastLoss = Promise.resolve(true);
  #closings: Promise<unknown>[] = [];

  constructor(private dial: () => Promise<Peer>) {}

  plan(loss: Loss | undefined) {
    this.#planned = loss && { ...loss };
    this.#lastLoss = Promise.resolve(false);
    this.written = [];
  }

  /** A planned loss that has not come yet comes now. Tells whether the bridge is known to have read all of `written`. */
  settle() {
    if (this.#planned) this.#lose('the end');
    return this.#lastLoss;
  }

  async close() {
    this.app.lose('closed');
    await Promise.all(this.#closings);
  }

  async #dial() {
    if (this.#isLostAt('the dial')) throw new Error('{"kind":"connection-lost"}');
    const peer = await this.dial();
    this.#peer = peer;
    const lines = new Inbox<string>();
    const passes = (line: string) => this.#peer === peer && !this.#isLostAt(kindOf(line));
    void (async () => {
      for (;;) {
        const line = await peer.lines.next();
        if (passes(line)) lines.push(line);
        // So that the app has handled a message before the next can be the one that is lost.
        await new Promise(setImmediate);
      }
    })().catch(() => lines.end());
    const send = (line: string) => {
      if (!passes(line)) return;
      const { method, params } = JSON.parse(line);
      if (method === 'session/prompt') this.written.push(params.prompt[0].text);
      void peer.send(line);
    };
    return { lines, send, drop: () => peer.drop(), closed: peer.closed } as Peer;
  }

  #isLostAt(point: string) {
    if (!this.#planned || this.#planned.after-- > 0) return false;
    this.#lose(point);
    return true;
  }

  #lose(point: string) {
    const [{ how, reloads, lingers }, peer] = [this.#planned, this.#peer];
    this.#planned = undefined;
    this.#peer = undefined;
    this.lossPoints.push(point);
    this.app[reloads ? 'reload' : 'lose']('silently');
    if (!peer) return;
    // Nobody is back before their last message has arrived. Any answer, here an error, shows that it has.
    this.#lastLoss = peer.call('_test/arrived').then(
      () => true,
      () => false,
    );
    const linger = () => new Promise((over) => setTimeout(over, how === 'closed' ? 0 : lingers));
    this.#closings.push(this.#lastLoss.then(linger).then(() => peer.drop()));
  }
}

function kindOf(line: string): string {
  const { method, params, result = {} } = JSON.parse(line);
  const answered = ['protocolVersion', 'sessionId', 'outcome', 'stopReason'].find((key) => key in result);
  return params?.update?.sessionUpdate ?? method ?? `a result with ${answered ?? 'no more'}`;
}
