import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

declare const Bun: { gc(isSynchronous: boolean): void } | undefined;

/**
 * The binding frees a closed endpoint's sockets and memory only when its object is collected. The collector cannot see
 * what they cost, so in an idle process they would pile up.
 */
export function freeClosedEndpoints(): void {
  if (typeof Bun !== 'undefined') Bun.gc(true);
  else {
    setFlagsFromString('--expose-gc');
    runInNewContext('gc()');
    // Node's compile cache is valid only for the flags that the process started with.
    setFlagsFromString('--no-expose-gc');
  }
}
