import type { NodeId } from '../../tickets/node-id.ts';
import type { MessageBudget } from '../message-budget.ts';
import { ResumableChannel } from './channel.ts';
import { GONE, type Hello } from './hello.ts';
import type { Link } from './link.ts';

interface Entry {
  channel: ResumableChannel;
  linkNumber: number;
}

/** A bridge's resumable sessions. Each is found only by the device that began it. */
export class ResumableSessions {
  private readonly entries = new Map<string, Entry>();

  constructor(
    private readonly budget: MessageBudget,
    private readonly onPause: (device: NodeId, isPaused: boolean) => void,
  ) {}

  get size(): number {
    return this.entries.size;
  }

  /** The channel of a new session, or `undefined` if the link went to an earlier one or was turned away. */
  accept(device: NodeId, { sessionId, linkNumber }: Hello, link: Link): ResumableChannel | undefined {
    const key = `${device} ${sessionId}`;
    const entry = this.entries.get(key);
    if (!entry && linkNumber === 0) return this.begin(key, device, link);
    if (!entry) link.close(GONE);
    // Admission takes its time, so a link that the dialer has given up can arrive after its successor.
    else if (linkNumber <= entry.linkNumber) link.close();
    else {
      entry.linkNumber = linkNumber;
      entry.channel.attach(link);
    }
    return undefined;
  }

  private begin(key: string, device: NodeId, link: Link): ResumableChannel {
    const channel: ResumableChannel = new ResumableChannel(link, {
      side: 'bridge',
      budget: this.budget,
      onState: (state) => state === 'ended' && this.entries.delete(key),
      onPause: (isPaused) => channel.isClosing || this.onPause(device, isPaused),
    });
    this.entries.set(key, { channel, linkNumber: 0 });
    return channel;
  }
}
