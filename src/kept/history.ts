import { type Digest, digestOf, isAt } from './digest.ts';
import { limits } from './limits.ts';
import { BLANK_LINE, formsInTranscript, type Prompt } from './prompt.ts';

const ASSISTANT = 'assistant: ';
const ANOTHER_ENTRY = /(?:^|\n\n)(?:user|assistant): /;

/** One prompt and its reply, as a transcript would show them. */
export interface StoredExchange {
  /** The transcript has one of these. The longest comes first, because it can start with a shorter one. */
  asked: Digest[];
  /** Missing while the reply is open, and for one too long to follow. */
  reply?: Digest | undefined;
  /** Whether the client may have only the reply's start, or none of it. */
  mayBeCut: boolean;
  /** Whether the next exchange has the same prompt, and so may have replaced this one in the chat. */
  isRepeated?: boolean;
  /** Whether it stands for a whole transcript that the app has sent, with all of that in `asked`. */
  isTranscript?: boolean;
}

export class Exchange {
  /** The reply's text, in memory for as long as the client may have only a part of it. */
  text: string | undefined;

  constructor(
    readonly stored: StoredExchange,
    text?: string,
  ) {
    this.text = text;
  }

  append(text: string): void {
    if (this.text === undefined) return;
    this.text = this.text.length + text.length > limits.history.text ? undefined : this.text + text;
  }

  endReply(): void {
    this.stored.reply = this.text === undefined ? undefined : digestOf(this.text);
  }

  confirmWholeReply(): void {
    this.stored.mayBeCut = false;
    this.text = undefined;
  }

  /** Each way in which the transcript can hold this exchange at that position. */
  *endsAfter(transcript: string, position: number): Generator<{ end: number; replyLength: number }> {
    const asked = this.stored.asked.find((digest) => isAt(transcript, position, digest));
    if (!asked) return;
    const entry = position + asked.length;
    const start = entry + ASSISTANT.length;
    const replyLength = transcript.startsWith(ASSISTANT, entry) ? this.replyLengthAt(transcript, start) : undefined;
    if (replyLength) yield { end: start + replyLength + BLANK_LINE.length, replyLength };
    // The app leaves out an entry without text.
    else if (this.stored.mayBeCut || this.stored.reply?.length === 0) yield { end: entry, replyLength: 0 };
  }

  private replyLengthAt(transcript: string, start: number): number | undefined {
    const { text } = this;
    const { reply } = this.stored;
    if (text === undefined) {
      const isWhole =
        reply && transcript.startsWith(BLANK_LINE, start + reply.length) && isAt(transcript, start, reply);
      return isWhole ? reply.length : undefined;
    }
    let common = 0;
    while (common < text.length && text[common] === transcript[start + common]) common++;
    const end = transcript.lastIndexOf(BLANK_LINE, start + common);
    return end > start ? end - start : undefined;
  }
}

export interface HistoryMatch {
  /** How much of the text is the transcript. The user's new message follows it. */
  length: number;
  /** The last exchange with how much of its reply the chat has, or `undefined` if the transcript stops before it. */
  last: { exchange: Exchange; replyLength: number } | undefined;
}

/** What a conversation's chat shows, as digests, so that the app's transcript of it can be recognised. */
export class History {
  private exchanges: Exchange[];

  constructor(stored: readonly StoredExchange[] = []) {
    this.exchanges = stored.map((exchange) => new Exchange(exchange));
  }

  get isEmpty(): boolean {
    return this.exchanges.length === 0;
  }

  add(prompt: Prompt, repeatsLast: boolean): Exchange {
    const last = this.exchanges.at(-1);
    // The exchange that stands for a whole transcript has no reply to replace.
    if (last && repeatsLast && !last.stored.isTranscript) last.stored.isRepeated = true;
    const canHaveTranscript = this.exchanges.every(({ stored }) => stored.isRepeated || stored.isTranscript);
    const asked = Array.from(formsInTranscript(prompt, canHaveTranscript), digestOf).sort(
      (a, b) => b.length - a.length,
    );
    const exchange = new Exchange({ asked, mayBeCut: true }, '');
    // An exchange that nothing matches stands for a history too long to follow.
    if (this.exchanges.length >= limits.history.exchanges)
      this.exchanges = [new Exchange({ asked: [], mayBeCut: false })];
    this.exchanges.push(exchange);
    const heldAsText = this.exchanges.filter(({ text }) => text !== undefined);
    for (const old of heldAsText.slice(0, -limits.history.cutReplies)) old.text = undefined;
    return exchange;
  }

  /** Once a transcript has been seen, it says exactly what the chat holds. */
  replaceWith(transcript: string): void {
    this.exchanges = transcript
      ? [new Exchange({ asked: [digestOf(transcript)], reply: digestOf(''), mayBeCut: false, isTranscript: true })]
      : [];
  }

  /**
   * The ways in which the text starts with this history: all of it, or all but the last exchange. The latter counts
   * only if the rest of the text retries that exchange, which the caller has to check.
   */
  match(text: string): HistoryMatch[] {
    // A transcript that goes on is another chat's, or has turns that this conversation never saw.
    return this.starts(text).filter(({ length, last }) => !last || !ANOTHER_ENTRY.test(text.slice(length)));
  }

  /** The ways in which the text is this history and then messages without replies, typed while nothing got through. */
  matchBeforeUnsent(text: string): HistoryMatch[] {
    return this.starts(text).filter(({ length, last }) => {
      return last && text.startsWith('user: ', length) && !text.includes(BLANK_LINE + ASSISTANT, length);
    });
  }

  /** Whether all that it holds is one prompt, however often that was sent. */
  get isOneTurn(): boolean {
    return !this.isEmpty && this.exchanges.slice(0, -1).every(({ stored }) => stored.isRepeated);
  }

  forgetText(): void {
    for (const exchange of this.exchanges) exchange.text = undefined;
  }

  private starts(text: string): HistoryMatch[] {
    const last = this.exchanges.at(-1);
    let positions = new Set([0]);
    for (const exchange of this.exchanges.slice(0, -1)) {
      const ends = [...positions].flatMap((position) =>
        Array.from(exchange.endsAfter(text, position), ({ end }) => end),
      );
      positions = new Set(exchange.stored.isRepeated ? [...positions, ...ends] : ends);
      if (positions.size === 0) return [];
    }
    if (!last) return [];
    const whole = [...positions].flatMap((position) =>
      Array.from(last.endsAfter(text, position), ({ end, replyLength }) => ({
        length: end,
        last: { exchange: last, replyLength },
      })),
    );
    const withoutLast = [...positions].map((length) => ({ length, last: undefined }));
    return [...whole, ...withoutLast];
  }

  toStored(): StoredExchange[] {
    return this.exchanges.map(({ stored }) => stored);
  }
}
