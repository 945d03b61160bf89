import { createRequire } from 'node:module';

/** In a file of its own, because the standalone executable's build replaces it with scripts/binary/iroh.ts. */
export function requireBinding(): unknown {
  return createRequire(import.meta.filename)('@number0/iroh');
}
