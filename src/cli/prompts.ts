import { isCancel } from '@clack/prompts';
import { UserError } from '../base/errors.ts';

/** The answer to a question on the terminal. Ctrl-C ends the command. */
export async function answerTo<T>(question: Promise<T>): Promise<Exclude<T, symbol>> {
  const answer = await question;
  if (isCancel(answer)) throw new UserError('Cancelled.', 'Nothing was changed.');
  return answer as Exclude<T, symbol>;
}
