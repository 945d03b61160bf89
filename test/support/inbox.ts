/** Collects items as they arrive, and lets a test wait for one. */
export class Inbox<T> {
  items: T[] = [];
  #taken = 0;
  #wakers: (() => void)[] = [];
  #endedWith: (() => string) | undefined;

  push(item: T) {
    this.items.push(item);
    this.#wake();
  }

  end(describe: () => string = () => 'ended') {
    this.#endedWith = describe;
    this.#wake();
  }

  /** The next item in order. */
  async next() {
    const index = this.#taken++;
    await this.#until(() => index < this.items.length);
    return this.items[index];
  }

  /** The first item, past or future, that matches. */
  async find(matches: (item: T) => unknown) {
    let index = 0;
    await this.#until(() => {
      while (index < this.items.length && !matches(this.items[index])) index++;
      return index < this.items.length;
    });
    return this.items[index];
  }

  async #until(isReady: () => boolean) {
    while (!isReady()) {
      if (this.#endedWith) throw new Error(`Nothing more will arrive: ${this.#endedWith()}`);
      await new Promise<void>((resolve) => this.#wakers.push(resolve));
    }
  }

  #wake() {
    for (const wake of this.#wakers.splice(0)) wake();
  }
}
