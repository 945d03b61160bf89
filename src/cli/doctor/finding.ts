import { errorMessage, UserError } from '../../base/errors.ts';

/** `note` is for something optional that is not set up. */
export interface Finding {
  check: string;
  result: 'ok' | 'note' | 'failed';
  detail: string;
}

export type Check = () => Promise<string | { note: string }>;

export async function runCheck(check: string, run: Check): Promise<Finding> {
  try {
    const outcome = await run();
    return typeof outcome === 'string'
      ? { check, result: 'ok', detail: outcome }
      : { check, result: 'note', detail: outcome.note };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { check, result: 'failed', detail: errorMessage(error) };
  }
}
