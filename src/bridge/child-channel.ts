import type { Child } from '../child/child.ts';
import { bytesOf } from '../messages/reader.ts';
import type { Channel } from '../transports/channel.ts';
import type { MessageBudget } from '../transports/message-budget.ts';
import { receiveLines, sendLines } from '../transports/stdio.ts';

export function childChannel(child: Child, budget: MessageBudget): Channel {
  return {
    messages: receiveLines(child.stdout, budget),
    ended: child.exited.then(({ code, description }) => ({
      kind: code === 0 ? 'done' : 'failed',
      reason: `the command ${description}`,
    })),
    send: (messages) => sendLines(child.stdin, messages.map(bytesOf)),
    close: (_ending, giveUp) => {
      const stopped = child.stop();
      // A descendant that escaped its tree could otherwise keep the pipe open for ever.
      const dropOutput = (): void => void stopped.then(() => child.stdout.destroy());
      if (giveUp.aborted) dropOutput();
      else giveUp.addEventListener('abort', dropOutput);
      return stopped;
    },
  };
}
