import type { AskOwner } from '../../allowlist/pairing.ts';
import { limits } from '../../base/limits.ts';
import { delay } from '../../base/wait.ts';
import { ask, canAsk, isYes } from '../question.ts';
import { note, paint } from '../terminal.ts';

export const askOwner: AskOwner = async (nodeId, signal) => {
  if (!canAsk()) return undefined;
  const introduction = [
    '',
    'A device wants to connect. Compare its id with the one that the app shows:',
    `  ${paint('bold', nodeId, process.stderr)}`,
    'y allows it on all your bridges, o on only this one.',
  ];
  const answer = await ask(introduction, 'Allow this device? [y/o/N] ', signal);
  if (answer !== undefined) return isYes(answer) ? 'everywhere' : answer === 'o' ? 'here' : 'no';
  note('That question is closed.');
  // A yes that comes just too late must not land on the next device's question.
  await delay(limits.pairing.betweenQuestions);
  return undefined;
};
