import { LONGEST_LABEL } from '../allowlist/edit.ts';
import type { Decision, Owner } from '../allowlist/pairing.ts';
import { limits } from '../base/limits.ts';
import { flushed, write } from '../base/output.ts';
import { truncate } from '../base/text.ts';
import { delay, unlessAborted } from '../base/wait.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { ask, canAsk, isYes } from './question.ts';
import { paint, withoutBlocking } from './terminal.ts';

/** A question writes to the terminal directly, so on a paused one it would freeze the bridge. */
async function askOnceShown(introduction: string[], prompt: string, signal: AbortSignal): Promise<string | undefined> {
  const log = withoutBlocking(process.stderr);
  void write(log, '\n');
  await unlessAborted(signal, flushed(log));
  if (signal.aborted || !canAsk()) return undefined;
  const answer = await ask(introduction, prompt, signal);
  if (answer !== undefined) return answer;
  void write(log, 'That question is closed.\n');
  // A yes that comes just too late must not land on the next device's question.
  await delay(limits.pairing.betweenQuestions);
  return undefined;
}

async function askToAllow(nodeId: NodeId, signal: AbortSignal): Promise<Decision | undefined> {
  if (!canAsk()) return undefined;
  const introduction = [
    'A device wants to connect. Compare its id with the one that the app shows:',
    `  ${paint('bold', nodeId, process.stderr)}`,
    'y allows it on all your bridges, o on only this one.',
  ];
  const answer = await askOnceShown(introduction, 'Allow this device? [y/o/N] ', signal);
  if (answer === undefined) return undefined;
  if (isYes(answer)) return 'everywhere';
  return answer.toLowerCase() === 'o' ? 'here' : 'no';
}

async function askForLabel(signal: AbortSignal): Promise<string | undefined> {
  const label = await askOnceShown([], 'A name for it, such as phone (Enter for none): ', signal);
  return label ? truncate(label, LONGEST_LABEL) : undefined;
}

export const ownerAtTerminal: Owner = { askToAllow, askForLabel };
