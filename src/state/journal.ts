import { appendFileSync, closeSync, existsSync, fsyncSync, openSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { UserError } from '../base/errors.ts';
import { decodeText } from '../base/utf8.ts';
import { makePrivateFolder, readBytes, stateError } from './files.ts';
import { makePrivate } from './privacy.ts';

const LINE_FEED = 0x0a;

/**
 * A private file of JSON lines that grows at its end. The caller must be its only writer.
 *
 * Each operation opens the path anew. A handle that stayed open would go on writing to the old file once the state
 * folder had been replaced, and Windows refuses to truncate through a handle that was opened for appending.
 */
export class Journal<Entry> {
  /** The file's size after this object's last operation. */
  private expectedSize = 0;

  constructor(private readonly path: string) {}

  /** All whole entries. A last one that a crash left unfinished is cut off, so that the next starts its own line. */
  read(): Entry[] {
    const bytes = readBytes(this.path) ?? Buffer.alloc(0);
    const entries: Entry[] = [];
    let start = 0;
    for (let end = bytes.indexOf(LINE_FEED); end >= 0; end = bytes.indexOf(LINE_FEED, start)) {
      const line = bytes.subarray(start, end);
      const lineNumber = entries.length + 1;
      const isLast = end + 1 === bytes.length;
      // A loss of power can leave zeros where the data had not reached the disk.
      if (isLast && line.includes(0)) break;
      const text = decodeText(line, this.path, lineNumber);
      try {
        entries.push(JSON.parse(text));
      } catch {
        if (isLast) break;
        throw new UserError(`Line ${lineNumber} of ${this.path} is damaged.`, 'Mend or remove that line.');
      }
      start = end + 1;
    }
    if (start < bytes.length) this.truncate(start);
    this.expectedSize = start;
    return entries;
  }

  /** Whether the file has lost entries, because it was deleted or an older copy took its place. */
  hasShrunk(): boolean {
    return this.size() < this.expectedSize;
  }

  /** Returns the size to truncate to in order to take the entry back. */
  append(entry: Entry): number {
    makePrivateFolder(dirname(this.path));
    makePrivate(this.path);
    // A copy that was taken during a write ends in half a line, which reading cuts off.
    if (this.hasShrunk()) this.read();
    const sizeBefore = this.size();
    const line = Buffer.from(`${JSON.stringify(entry)}\n`);
    try {
      appendFileSync(this.path, line, { mode: 0o600 });
    } catch (error) {
      if (this.size() > sizeBefore) this.truncate(sizeBefore);
      throw stateError('write', this.path, error);
    }
    this.expectedSize = sizeBefore + line.length;
    return sizeBefore;
  }

  truncate(size = 0): void {
    // Truncating to more than the file holds would fill it with zeros.
    if (this.size() > size) this.attempt(() => truncateSync(this.path, size));
    this.expectedSize = size;
  }

  /** Makes what was appended survive a loss of power too. */
  sync(): void {
    if (!existsSync(this.path)) return;
    const descriptor = this.attempt(() => openSync(this.path, 'r+'));
    try {
      this.attempt(() => fsyncSync(descriptor));
    } finally {
      closeSync(descriptor);
    }
  }

  private size(): number {
    return this.attempt(() => statSync(this.path, { throwIfNoEntry: false })?.size ?? 0);
  }

  private attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw stateError('write', this.path, error);
    }
  }
}
