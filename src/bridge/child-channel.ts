import type { Child } from '../child/child.ts';

import type { Channel } from '../transports/channel.ts';
import { receiveLines, sendLines } from '../transports/stdio.ts';

export function childChannel(child: Child, maxMessage: number): Channel {
  return {
    messages: receiveLines(child.stdout, maxMessage),
    ended: child.exited.then(({ code, description }) => ({
      kind: code === 0 ? 'done' : 'failed',
      reason: `the command ${description}`,
    })),
    send: (messages) => sendLines(child.stdin, messages),
    close: () => child.stop(),
  };
}
