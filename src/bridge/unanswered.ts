import { idKey } from '../messages/envelope.ts';

/** The requests that one side still waits on, by their ids as written. */
export class Unanswered {
  /** Ids beyond 2^53 can share a key, and nothing stops a client from using an id twice. */
  private readonly byValue = new Map<unknown, string[]>();
  private onEmpty = (): void => {};
  size = 0;

  add(id: string): void {
    const key = idKey(id);
    const ids = this.byValue.get(key);
    if (ids) ids.push(id);
    else this.byValue.set(key, [id]);
    this.size++;
  }

  /** Whether the request was open. */
  settle(id: string): boolean {
    const key = idKey(id);
    const ids = this.byValue.get(key);
    if (!ids) return false;
    if (ids.length === 1) this.byValue.delete(key);
    else ids.splice(Math.max(0, ids.indexOf(id)), 1);
    if (--this.size === 0) this.onEmpty();
    return true;
  }

  takeAll(): string[] {
    const ids = [...this.byValue.values()].flat();
    this.byValue.clear();
    this.size = 0;
    this.onEmpty();
    return ids;
  }

  whenEmpty(): Promise<void> {
    return new Promise((resolve) => {
      this.onEmpty = resolve;
      if (this.size === 0) resolve();
    });
  }
}
