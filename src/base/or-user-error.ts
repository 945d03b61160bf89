import { UserError } from './errors.ts';

/** The step's result or its UserError, for a step whose failure must not end the command. A bug is still thrown. */
export async function orUserError<T>(step: () => T | Promise<T>): Promise<T | UserError> {
  try {
    return await step();
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}
