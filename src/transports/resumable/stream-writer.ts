import type { ByteStream } from './link.ts';

/** Writes to a stream whatever `next` gives, one piece at a time. */
export class StreamWriter {
  private isWriting = false;

  constructor(
    private readonly stream: ByteStream,
    private readonly next: () => Buffer | undefined,
  ) {}

  /** To be called whenever `next` may have something new. */
  async wake(): Promise<void> {
    if (this.isWriting) return;
    this.isWriting = true;
    for (let bytes = this.next(); bytes; bytes = this.next()) {
      if (!(await this.stream.write(bytes))) return;
    }
    this.isWriting = false;
  }
}
