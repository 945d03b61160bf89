import { closeSync, fstatSync, fsyncSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { UserError } from '../base/errors.ts';
import { makePrivateFolder, readBytes, stateError } from './files.ts';

const LINE_FEED = 0x0a;

/** A private file of JSON lines that grows at its end. The caller must be its only writer. */
export class Journal<Entry> {
  private readonly descriptor: number;

  constructor(private readonly path: string) {
    makePrivateFolder(dirname(path));
    this.descriptor = this.attempt(() => openSync(path, 'a', 0o600));
  }

  /** All whole entries. A last one that a crash tore is cut off, so that the next starts on its own line. */
  read(): Entry[] {
    const bytes = readBytes(this.path) ?? Buffer.alloc(0);
    const entries: Entry[] = [];
    let start = 0;
    for (let end = bytes.indexOf(LINE_FEED); end >= 0; start = end + 1, end = bytes.indexOf(LINE_FEED, start)) {
      try {
        entries.push(JSON.parse(bytes.toString('utf8', start, end)));
      } catch {
        if (end + 1 === bytes.length) break;
        throw new UserError(`Line ${entries.length + 1} of ${this.path} is damaged.`, 'Mend or remove that line.');
      }
    }
    if (start < bytes.length) this.truncate(start);
    return entries;
  }

  /** Returns the size to truncate to in order to take the entry back. */
  append(entry: Entry): number {
    const { size } = fstatSync(this.descriptor);
    try {
      writeFileSync(this.descriptor, `${JSON.stringify(entry)}\n`);
      return size;
    } catch (error) {
      this.truncate(size);
      throw stateError('write', this.path, error);
    }
  }

  truncate(size = 0): void {
    this.attempt(() => ftruncateSync(this.descriptor, size));
  }

  /** Makes what was appended survive a loss of power too. */
  sync(): void {
    this.attempt(() => fsyncSync(this.descriptor));
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw stateError('write', this.path, error);
    }
  }
}
