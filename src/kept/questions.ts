import { ErrorCode, idKey, Slot } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { cancelledKeyOf, envelopeOf, errorFor, notification, resultFor, withField, withSessionId } from './acp.ts';
import type { Agent } from './agent.ts';
import type { Holder } from './reply.ts';

/** The requests that are for the user, each with the answer that means "the turn was cancelled". */
const CANCELLED = new Map<string | undefined, object>([
  ['session/request_permission', { outcome: { outcome: 'cancelled' } }],
  ['elicitation/create', { action: 'cancel' }],
]);

export const isQuestion = (request: Message): boolean => CANCELLED.has(envelopeOf(request).method);

interface Question {
  request: Message;
  agent: Agent;
  /** Set while it is on a screen. Only the answer to this very asking counts. */
  asking: { holder: Holder; id: string } | undefined;
}

/** The questions of one conversation that no user has answered yet. They wait for as long as that takes. */
export class Questions {
  private open: Question[] = [];

  get isWaiting(): boolean {
    return this.open.length > 0;
  }

  add(agent: Agent, request: Message): void {
    this.open.push({ request, agent, asking: undefined });
  }

  /** The app has room for one question, and never answers one that another replaces. */
  ask(holder: Holder, onAnswered: () => void): void {
    const { client, sessionId } = holder;
    for (const question of client.isApp ? this.open.slice(0, 1) : this.open) {
      if (question.asking) continue;
      // Each asking counts as a sender of its own, so that it never shares its id with one that was withdrawn.
      const request = client.requests.open(withSessionId(question.request, sessionId), {}, (answer) => {
        // The error that stands for a client's leaving is no answer.
        if (question.asking !== asking || client.state !== 'open') return;
        this.answer(question, answer);
        onAnswered();
      });
      const asking = { holder, id: envelopeOf(request).id as string };
      question.asking = asking;
      client.put(request);
    }
  }

  /** Takes the questions off the screen that they are on, to be asked again. */
  withdraw(): void {
    for (const question of this.open) this.withdrawOne(question);
  }

  /** ACP has a client that cancels a turn answer its questions so, but the app does not, and may never have seen them. */
  cancelAll(): void {
    for (const question of this.open) {
      const { request } = question;
      question.asking = undefined;
      this.answer(question, resultFor(request, CANCELLED.get(envelopeOf(request).method) ?? {}));
    }
  }

  /** Handles the agent's `$/cancel_request`, and tells whether it was for one of these. */
  cancelForAgent(cancel: Message): boolean {
    const key = cancelledKeyOf(cancel);
    const question = this.open.find(({ request }) => idKey(envelopeOf(request).id as string) === key);
    if (!question) return false;
    this.withdrawOne(question);
    this.answer(question, errorFor(question.request, 'Request cancelled', ErrorCode.Cancelled));
    return true;
  }

  /** For when their agent has ended. */
  clear(): void {
    this.withdraw();
    this.open = [];
  }

  private withdrawOne(question: Question): void {
    if (!question.asking) return;
    const { holder, id } = question.asking;
    question.asking = undefined;
    // The app's SDK is older than this notification.
    if (holder.client.isApp) return;
    holder.client.put(withField(notification('$/cancel_request', { requestId: 0 }), Slot.CancelledId, id));
  }

  private answer(question: Question, answer: Message): void {
    this.open = this.open.filter((other) => other !== question);
    question.agent.send(answer);
  }
}
