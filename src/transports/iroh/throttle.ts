import { limits } from '../../base/limits.ts';
import { TokenBucket } from '../../base/token-bucket.ts';

/**
 * Decides which handshakes to take up, before anyone's identity is known. A source is a socket address, or a key at
 * the relay. Only handshakes that lead nowhere count, and a source that was admitted once skips the common queue.
 */
export class HandshakeThrottle {
  private readonly all = new TokenBucket(limits.handshake.all);
  private readonly strangers = new Map<string, TokenBucket>();
  private readonly admitted = new Map<string, TokenBucket>();
  private inProgress = 0;

  get isCrowded(): boolean {
    return this.inProgress >= limits.handshake.concurrent / 4;
  }

  begin(source: string, isExpected: boolean): boolean {
    const known = this.admitted.get(source) ?? (isExpected ? remember(this.admitted, source) : undefined);
    // Strangers get half of the places at most.
    const hasRoom = this.inProgress < limits.handshake.concurrent / (known ? 1 : 2);
    const bucket = known ?? this.strangers.get(source) ?? remember(this.strangers, source);
    if (!hasRoom || !bucket.take() || !(known || this.all.take())) return false;
    this.inProgress++;
    return true;
  }

  end(): void {
    this.inProgress--;
  }

  credit(source: string): void {
    if (!this.admitted.delete(source)) this.all.refund();
    this.strangers.delete(source);
    remember(this.admitted, source);
  }
}

function remember(buckets: Map<string, TokenBucket>, source: string): TokenBucket {
  const [oldest] = buckets.keys();
  if (oldest !== undefined && buckets.size >= limits.handshake.rememberedSources) buckets.delete(oldest);
  const bucket = new TokenBucket(limits.handshake.perSource);
  buckets.set(source, bucket);
  return bucket;
}
