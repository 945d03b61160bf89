import type { Message } from '../messages/reader.ts';
import { resultFor, sessionUpdate, withId, withSessionId } from './acp.ts';
import type { Client } from './client.ts';
import { findOpenFence } from './code-fence.ts';
import type { Exchange } from './history.ts';
import { limits } from './limits.ts';
import { asParagraph, remarks } from './remarks.ts';
import type { Outcome, Turn } from './turn.ts';
import type { Update } from './update.ts';

/** The connection that a conversation is open on, and the id under which it knows that conversation. */
export interface Holder {
  client: Client;
  sessionId: string;
}

export interface ReplyOptions {
  holder: Holder;
  /** The prompt's id, as written. */
  id: string;
  purpose: 'prompt' | 'retry' | 'catch-up';
  /** The reply ends when this turn does. */
  lastTurn: Turn | undefined;
  exchange: Exchange;
}

/** All that one `session/prompt` gets: missed turns, live updates, and at last the response. */
export class Reply {
  /** For each turn in the reply, where its text starts here, and at which point of the turn. */
  private readonly spans = new Map<Turn, { start: number; turnOffset: number }>();
  private readonly announced = new Set<string>();
  private readonly endedTurns: Turn[] = [];
  private textLength = 0;
  private endsInRemark = false;
  private showsMissedTurn = false;
  private receiptTimer: NodeJS.Timeout | undefined;
  state: 'open' | 'ended' | 'abandoned' = 'open';
  /** The app stops listening as soon as its user presses Stop. */
  wasCancelled = false;

  constructor(readonly options: ReplyOptions) {}

  remark(remark: string): void {
    const { client, sessionId } = this.options.holder;
    // A turn that was cut inside a code block would make code of all that follows.
    const fence = findOpenFence(this.options.exchange.text ?? '');
    const text = (fence ? `\n${fence.marker}` : '') + asParagraph(remark, this.textLength === 0 || this.endsInRemark);
    client.say(sessionId, text);
    this.noteText(text);
    this.endsInRemark = true;
  }

  /** Shows what the chat does not have of a missed turn, and how it ended if it has. */
  replay(turn: Turn): void {
    const { record } = turn;
    const { updates, characters } = record.dropped;
    this.showsMissedTurn = true;
    if (!turn.hasContent) this.remark(remarks.notKept);
    else if (updates + characters > 0) this.remark(remarks.gap(updates, characters));
    for (const entry of record.entriesFrom(record.outsideCodeBlock(turn.seenText))) {
      if (entry.kind === 'message') {
        this.show(turn, entry, entry.textOffset);
        continue;
      }
      const content = { type: 'text', text: entry.content };
      const message = sessionUpdate(this.options.holder.sessionId, { ...entry.fields, content });
      const text = entry.isText ? entry.content : '';
      this.show(turn, { message, text, type: undefined, toolCallId: undefined }, entry.textOffset);
    }
    if (turn.outcome) this.noteEnd(turn, turn.outcome);
  }

  /** `turnOffset` is how much of the turn's text came before this update. */
  show(turn: Turn, update: Pick<Update, 'message' | 'type' | 'toolCallId' | 'text'>, turnOffset: number): void {
    const { message, type, toolCallId, text } = update;
    const { client, sessionId } = this.options.holder;
    if (toolCallId !== undefined && turn.isMissed && !this.announced.has(toolCallId)) {
      this.announced.add(toolCallId);
      // The app drops a whole reply that updates a call which it has not announced.
      if (type === 'tool_call_update') client.put(sessionUpdate(sessionId, turn.record.announcementOf(toolCallId)));
    }
    client.put(withSessionId(message, sessionId));
    if (!text) return;
    if (!this.spans.has(turn)) this.spans.set(turn, { start: this.textLength, turnOffset });
    this.noteText(text);
    this.endsInRemark = false;
  }

  /** A turn that this reply follows has ended. */
  noteEnd(turn: Turn, outcome: Outcome): void {
    const { purpose, lastTurn } = this.options;
    const isOwn = turn === lastTurn && purpose !== 'catch-up';
    // A turn that is not missed has a reply of its own.
    if (!turn.isMissed && turn !== lastTurn) return;
    this.endedTurns.push(turn);
    if (turn.isMissed && !(isOwn && outcome.isNormal)) this.remark(outcome.remark);
  }

  /** Sends the response, once the last turn has ended. */
  end(): void {
    const { holder, id, purpose, lastTurn, exchange } = this.options;
    const outcome = purpose === 'catch-up' ? undefined : lastTurn?.outcome;
    if (purpose === 'retry') this.remark(remarks.retry);
    holder.client.put(
      lastTurn && outcome
        ? this.responseFor(lastTurn, outcome)
        : resultFor(id, { stopReason: this.wasCancelled ? 'cancelled' : 'end_turn' }),
    );
    for (const turn of this.endedTurns) turn.wasDelivered = true;
    this.state = 'ended';
    exchange.endReply();
  }

  /** Ends the reply while its turns go on. */
  abandon(problem: string | undefined): void {
    const { holder, id, exchange } = this.options;
    if (problem !== undefined) {
      if (holder.client.isApp) this.remark(problem);
      holder.client.put(holder.client.finalError(id, problem));
    }
    this.state = 'abandoned';
    exchange.endReply();
  }

  /**
   * Calls back if the client shows that it still reads some time after the reply has ended. An answer during the reply
   * would prove nothing: the app saves the partial text only of the chat that is on its screen.
   */
  awaitReceipt(onReceipt: () => void): void {
    const { client } = this.options.holder;
    const delay = client.isApp ? limits.receipt.afterReplyToApp : limits.receipt.afterReply;
    this.receiptTimer = setTimeout(() => client.ping().then(onReceipt), delay).unref();
  }

  /** The chat is known to show this much of the reply's text. */
  confirmText(length: number): void {
    for (const [turn, { start, turnOffset }] of this.spans) {
      if (length <= start) continue;
      turn.seenText = Math.max(turn.seenText, Math.min(turnOffset + length - start, turn.record.textLength));
    }
  }

  /** The chat is known to show the whole reply. Gives the turns that are thereby done with. */
  confirmWhole(): Turn[] {
    clearTimeout(this.receiptTimer);
    this.confirmText(this.textLength);
    if (!this.wasCancelled) this.options.exchange.confirmWholeReply();
    return this.endedTurns;
  }

  private responseFor(turn: Turn, { kind, response, remark }: Outcome): Message {
    const { holder, id } = this.options;
    const { client } = holder;
    // A retry would repeat the turn's tool calls, or take a missed turn off the screen.
    const mayBeRetried = kind === 'agent-error' && !turn.record.hasToolCalls && !this.showsMissedTurn;
    if (response && (kind === 'answered' || mayBeRetried || !client.isApp)) {
      return withId(response, id);
    }
    if (!response && kind === 'answered') return resultFor(id, { stopReason: 'end_turn' });
    if (client.isApp && !turn.isMissed) this.remark(remark);
    return client.finalError(id, remark);
  }

  private noteText(text: string): void {
    this.textLength += text.length;
    this.options.exchange.append(text);
  }
}
