import type * as Iroh from '@number0/iroh';
import { errorCode, errorMessage, UserError } from '../base/errors.ts';
import { requireBinding } from './require-binding.ts';

let binding: typeof Iroh | undefined;

function causesOf(error: unknown): unknown[] {
  return error instanceof Error && error.cause ? [error.cause, ...causesOf(error.cause)] : [];
}

/**
 * The binding's loader tries several files, and blames npm whatever happens. It chains each attempt's error as a cause,
 * the last attempt first. A file that is there and does not load says more than one that is absent.
 */
function explain(error: unknown): UserError {
  const attempts = causesOf(error);
  const reason = attempts.find((attempt) => errorCode(attempt) !== 'MODULE_NOT_FOUND') ?? attempts[0] ?? error;
  const [firstLine] = errorMessage(reason).split('\n');
  return new UserError(
    `The iroh binding does not load on ${process.platform}-${process.arch} (${firstLine}).`,
    errorCode(reason) === 'MODULE_NOT_FOUND'
      ? 'Reinstall without --omit=optional. Intel Macs have no build of it: use --transport wss there.'
      : 'It needs glibc 2.34 on Linux, and the Visual C++ runtime on Windows. If you have that, reinstall thunderbolt.',
    { cause: error },
  );
}

/** The native iroh binding, loaded on first use. */
export function iroh(): typeof Iroh {
  try {
    binding ??= requireBinding() as typeof Iroh;
    return binding;
  } catch (error) {
    throw explain(error);
  }
}
