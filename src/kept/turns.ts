import type { Message } from '../messages/reader.ts';
import { answerIn, envelopeOf, resultFor } from './acp.ts';
import type { Client } from './client.ts';
import type { KeptEvent } from './events.ts';
import type { Exchange, HistoryMatch } from './history.ts';
import { limits } from './limits.ts';
import { isSameMessage, type PromptMemory } from './prompt.ts';
import { remarks } from './remarks.ts';
import { type Holder, Reply, type ReplyOptions } from './reply.ts';
import { type Outcome, Turn } from './turn.ts';
import type { RecordTotal } from './turn-record.ts';
import type { Update } from './update.ts';

export interface TurnsHooks {
  /** Sends a prompt to the agent. `isAgents` says whether the response is the agent's own. */
  run(request: Message, sender: object, onResponse: (response: Message, isAgents: boolean) => void): void;
  /** Something that is stored has changed. */
  onChange(): void;
  report(event: KeptEvent): void;
  total: RecordTotal;
  /** Whether turns outlive their connections at all. */
  keepsTurns: boolean;
}

export interface IncomingPrompt {
  holder: Holder;
  request: Message;
  memory: PromptMemory;
  isCatchUp: boolean;
  exchange: Exchange;
}

const CANCELLED = resultFor('null', { stopReason: 'cancelled' });

function outcomeOf(response: Message, isAgents: boolean, { isStoppedByOwner }: Turn): Outcome {
  const answer = answerIn(response);
  if ('result' in answer) {
    const { stopReason } = answer.result;
    const remark = isStoppedByOwner ? remarks.stoppedByOwner : remarks.stopped(stopReason);
    return { kind: 'answered', response, remark, summary: remark, isNormal: stopReason === 'end_turn' };
  }
  const remark = remarks.failed(answer.problem);
  if (!isAgents) return { kind: 'interrupted', response, remark, summary: remark, isNormal: false };
  return {
    kind: 'agent-error',
    response,
    remark,
    summary: remarks.failed('The agent gave an error.'),
    isNormal: false,
  };
}

/** The turns of one conversation that no client is known to have seen end, and the replies that show them. */
export class Turns {
  /** Oldest first. */
  list: Turn[] = [];
  /** Those that are open, and those that have ended without a receipt. */
  private replies: Reply[] = [];

  constructor(private readonly hooks: TurnsHooks) {}

  get running(): Turn | undefined {
    return this.list.find(({ state }) => state.name === 'running');
  }

  get missed(): Turn[] {
    return this.list.filter(({ isMissed }) => isMissed);
  }

  /** The app gives all updates to its newest prompt. */
  get openReply(): Reply | undefined {
    return this.replies.findLast(({ state }) => state === 'open');
  }

  /** Whether this prompt repeats a turn that its sender has not seen end. */
  wouldRetry(memory: PromptMemory): boolean {
    const last = this.list.at(-1);
    return last !== undefined && isSameMessage(last.prompt, memory);
  }

  /** Answers a prompt, and tells whether it is run. */
  prompt({ holder, request, memory, isCatchUp, exchange }: IncomingPrompt): boolean {
    // A client that prompts again has read what it was sent before.
    this.confirmEndedReplies(holder.client);
    const unshown = this.openReply ? [] : this.missed;
    const isRetry = unshown.length > 0 && this.wouldRetry(memory);
    const purpose: ReplyOptions['purpose'] = isCatchUp ? 'catch-up' : isRetry ? 'retry' : 'prompt';
    if (purpose === 'prompt') {
      const { client } = holder;
      this.list.push(new Turn(memory, { name: 'queued', request, sender: client }, client.info, this.hooks.total));
    }
    const lastTurn = this.list.at(-1);
    const reply = new Reply({ holder, id: envelopeOf(request).id as string, purpose, lastTurn, exchange });
    this.replies = [...this.replies.filter(({ state }) => state === 'open'), reply];

    if (isCatchUp && !lastTurn) reply.remark(remarks.nothingMissed);
    if (unshown.length > (isRetry ? 1 : 0)) reply.remark(remarks.away);
    for (const turn of unshown) {
      // A retry replaces the partial reply on the screen.
      if (isRetry) turn.seenText = 0;
      reply.replay(turn);
      this.reportMissed(turn, 'It was shown to a client that came back.');
    }
    this.advance();
    return purpose === 'prompt';
  }

  /** Records an update of the running turn, and passes it on if a reply follows that turn. */
  addUpdate(turn: Turn, update: Update): void {
    this.openReply?.show(turn, update, turn.record.textLength);
    turn.record.add(update);
  }

  /** Ends the turns that have not started. The agent ends the running one. */
  cancelQueued(turns: readonly Turn[] = this.list): void {
    for (const turn of turns) {
      if (turn.state.name !== 'queued') continue;
      this.finish(turn, outcomeOf(CANCELLED, true, turn));
    }
    this.advance();
  }

  /** For a session that its client has closed. An agent may answer that before it answers the prompts. */
  endAll(): void {
    for (const turn of this.list) this.finish(turn, outcomeOf(CANCELLED, true, turn));
    this.advance();
    this.drop(this.list);
  }

  noteCancelByClient(): void {
    for (const reply of this.replies) if (reply.state === 'open') reply.wasCancelled = true;
  }

  /** From here on the holder misses whatever it has not confirmed. Open replies get `problem` as their error. */
  detach(problem: string | undefined): void {
    for (const reply of this.replies) if (reply.state === 'open') reply.abandon(problem);
    for (const turn of this.list) {
      if (turn.isMissed) continue;
      turn.isMissed = true;
      this.reportMissed(turn, 'It is kept without its connection.');
    }
    for (const old of this.list.slice(0, -limits.missedTurns)) if (old.outcome) old.forgetContent();
    this.hooks.onChange();
  }

  confirmEndedReplies(client: Client): void {
    for (const reply of this.replies) {
      if (reply.state === 'ended' && reply.options.holder.client === client) this.confirm(reply);
    }
  }

  /** Asks at once for the receipts that are not due yet. Settles when all have come, which may be never. */
  async hurryReceipts(): Promise<void> {
    const awaited = this.replies.filter(
      ({ state, options }) => state === 'ended' && options.holder.client.state === 'open',
    );
    await Promise.all(awaited.map((reply) => reply.options.holder.client.ping().then(() => this.confirm(reply))));
  }

  /** A transcript shows exactly how much of the last reply the chat has. */
  confirmByTranscript({ exchange, replyLength }: NonNullable<HistoryMatch['last']>): void {
    const reply = this.replies.find(({ options }) => options.exchange === exchange);
    const isWhole = replyLength > 0 && replyLength === exchange.stored.reply?.length;
    if (reply?.state === 'ended' && isWhole) this.confirm(reply);
    else if (reply) reply.confirmText(replyLength);
    else if (isWhole) this.drop(this.list.filter(({ hasContent, wasDelivered }) => !hasContent && wasDelivered));
  }

  /** Leaves only the last turn's outcome. */
  forgetContent(): void {
    const last = this.cutTurn;
    this.drop(this.list.filter((turn) => turn !== last));
    last?.forgetContent();
    this.replies = [];
  }

  /** The turn that a retry would repeat, and that its user has to be told of even when its content is gone. */
  get cutTurn(): Turn | undefined {
    return this.hooks.keepsTurns ? this.list.at(-1) : undefined;
  }

  drop(turns: readonly Turn[]): void {
    for (const { record } of turns) record.clear();
    this.list = this.list.filter((turn) => !turns.includes(turn));
  }

  reportMissed({ id, origin, isMissed }: Turn, change: string): void {
    if (!isMissed || !origin || !this.hooks.keepsTurns) return;
    this.hooks.report({ type: 'kept-turn', turn: id, session: origin, change });
  }

  private confirm(reply: Reply): void {
    if (!this.replies.includes(reply)) return;
    this.replies = this.replies.filter((other) => other !== reply);
    this.drop(reply.confirmWhole());
    this.hooks.onChange();
  }

  private finish(turn: Turn, outcome: Outcome): void {
    if (turn.outcome) return;
    turn.state = { name: 'finished', outcome };
    turn.finished.resolve();
    this.reportMissed(turn, outcome.summary);
    for (const reply of this.replies) if (reply.state === 'open') reply.noteEnd(turn, outcome);
  }

  /** Ends each reply whose last turn has ended, and starts each prompt that waits for no missed turn. */
  private advance(): void {
    for (const reply of this.replies) {
      const { lastTurn } = reply.options;
      if (reply.state !== 'open' || (lastTurn && !lastTurn.outcome)) continue;
      reply.end();
      if (this.hooks.keepsTurns) reply.awaitReceipt(() => this.confirm(reply));
      else this.confirm(reply);
    }
    this.hooks.onChange();
    const next = this.list.find(({ state }) => state.name === 'queued');
    const mustWait = this.missed.some(({ state }) => state.name === 'running');
    if (next?.state.name !== 'queued' || mustWait) return;
    const { request, sender } = next.state;
    next.state = { name: 'running' };
    this.hooks.run(request, sender, (response, isAgents) => {
      this.finish(next, outcomeOf(response, isAgents, next));
      this.advance();
    });
  }
}
