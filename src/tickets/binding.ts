import type * as Iroh from '@number0/iroh';
import { UserError } from '../base/errors.ts';

/** The native iroh binding, loaded on first use. */
export function iroh(): typeof Iroh {
  try {
    return require('@number0/iroh');
  } catch {
    throw new UserError(
      `The iroh binding does not load on ${process.platform}-${process.arch}.`,
      'Reinstall without --omit=optional. Intel Macs have no build of it: use --transport wss there.',
    );
  }
}
