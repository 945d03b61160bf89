import { randomBytes } from 'node:crypto';
import { deferred } from '../base/wait.ts';
import type { SessionInfo } from '../bridge/events.ts';
import type { Message } from '../messages/reader.ts';
import { type PromptMemory, withoutText } from './prompt.ts';
import { type RecordTotal, TurnRecord } from './turn-record.ts';

export interface Outcome {
  /** `interrupted` is the bridge's own failure, such as an agent that has exited. */
  kind: 'answered' | 'agent-error' | 'interrupted';
  /** The reply to the prompt. A turn from before a restart has none. */
  response: Message | undefined;
  /** For the chat. It may quote the agent. */
  remark: string;
  /** For the log and the state folder: the bridge's own words only. */
  summary: string;
  isNormal: boolean;
}

/**
 *             no missed turn is running              the agent answers, or ends
 *    queued ─────────────────────────────▶ running ─────────────────────────────▶ finished
 *       └───────────────────────── it is cancelled first ─────────────────────────────┘
 */
export type TurnState =
  { name: 'queued'; request: Message; sender: object } | { name: 'running' } | { name: 'finished'; outcome: Outcome };

/**
 * One prompt's work. It is kept until a client is known to have seen it end. Sending a reply does not show that, because
 * a dead connection looks open for a while. These do:
 *
 *    the client that got the whole reply answers a ping, or prompts again    the turn is dropped
 *    the same client closes cleanly, unless it is the app                    the turn is dropped
 *    a transcript holds the whole reply                                      the turn is dropped
 *    a transcript holds the reply's start                                    `seenText` grows
 */
export class Turn {
  readonly id = randomBytes(3).toString('hex');
  readonly startedAt = Date.now();
  readonly record: TurnRecord;
  /** Whether the connection that followed it ended, or lost the conversation, before that was known. */
  isMissed = false;
  /** How much of its text the chat is known to show. */
  seenText = 0;
  /** Whether its end was sent to a client, which may or may not have received it. */
  wasDelivered = false;
  /** False once only its outcome is left. */
  hasContent: boolean;
  isStoppedByOwner = false;
  readonly finished = deferred();

  constructor(
    public prompt: PromptMemory,
    public state: TurnState,
    /** The connection that sent it. A turn from before a restart has none. */
    readonly origin: SessionInfo | undefined,
    total: RecordTotal,
  ) {
    this.record = new TurnRecord(total);
    this.hasContent = origin !== undefined;
  }

  get outcome(): Outcome | undefined {
    return this.state.name === 'finished' ? this.state.outcome : undefined;
  }

  /** Keeps only what is needed to tell the user how it ended, and to know a retry. */
  forgetContent(): void {
    this.record.clear();
    this.prompt = withoutText(this.prompt);
    this.hasContent = false;
  }
}
