import { limits } from '../base/limits.ts';
import { TokenBucket } from '../base/token-bucket.ts';
import { SECOND } from '../base/units.ts';

/** Lets a few events of a flood through, and afterwards says how many it held back. */
export class FloodGuard {
  private readonly bucket = new TokenBucket(limits.handshake.logged);
  private heldBack = 0;

  constructor(private readonly onSummary: (count: number) => void) {}

  allows(): boolean {
    if (this.bucket.take()) return true;
    if (this.heldBack++ === 0) setTimeout(() => this.summarise(), SECOND / limits.handshake.logged.perSecond).unref();
    return false;
  }

  private summarise(): void {
    this.onSummary(this.heldBack);
    this.heldBack = 0;
  }
}
