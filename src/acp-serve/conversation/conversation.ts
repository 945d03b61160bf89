import { truncate } from '../../base/text.ts';
import type { ConversationRecord, Exchange, Preferences, PromptPart } from './records.ts';
import type { StoredConversation } from './store.ts';

const CHARACTERS_PER_TOKEN = 3.5;
const TOKENS_PER_MEDIA = 1500;

function partTokens(part: { type: string; text?: string; input?: unknown }): number {
  if (part.type === 'media') return TOKENS_PER_MEDIA;
  return (part.text ?? JSON.stringify(part.input) ?? '').length / CHARACTERS_PER_TOKEN;
}

export function estimateTokens(parts: readonly Parameters<typeof partTokens>[0][]): number {
  return parts.reduce((sum, part) => sum + partTokens(part), 0);
}

/** The digest of each file as the model last saw it, keyed by its real path. */
export interface SeenFiles {
  get(path: string): string | undefined;
  set(path: string, digest: string): void;
}

function withoutMedia(exchange: Exchange): Exchange {
  if (exchange.type === 'reply') {
    return { ...exchange, results: exchange.results.map((result) => ({ ...result, image: undefined })) };
  }
  const parts = exchange.parts.map(
    (part): PromptPart => (part.type === 'media' ? { type: 'text', text: `[${part.name} was left out]` } : part),
  );
  return { ...exchange, parts };
}

/** A conversation's state, which is nothing but its records applied in order. */
export class Conversation {
  history: Exchange[] = [];
  preferences: Preferences = {};
  /** The provider's last count, plus an estimate of what came after it. */
  tokens = 0;
  private hasTitle = false;
  private readonly digests = new Map<string, string>();
  readonly seen: SeenFiles = {
    get: (path) => this.digests.get(path),
    set: (path, digest) => this.add({ type: 'seen', path, digest }),
  };

  constructor(readonly stored: StoredConversation) {
    for (const record of stored.records) this.apply(record);
  }

  /** Stores the record first, so that memory is never ahead of the disk. */
  add(record: ConversationRecord): void {
    const { journal, records } = this.stored;
    if (journal.hasShrunk()) {
      // A gap would leave the file without its header, or a result without its call.
      for (const lost of records.slice(journal.read().length)) journal.append(lost);
    }
    journal.append(record);
    records.push(record);
    this.apply(record);
  }

  addPrompt(parts: PromptPart[]): void {
    const text = parts.find((part) => part.type === 'text')?.text;
    if (text && !this.hasTitle) this.add({ type: 'title', title: truncate(text.trim().replace(/\s+/g, ' '), 80) });
    this.add({ type: 'prompt', parts });
  }

  get hasMedia(): boolean {
    return this.history.some((exchange) =>
      exchange.type === 'prompt'
        ? exchange.parts.some(({ type }) => type === 'media')
        : exchange.results.some(({ image }) => image),
    );
  }

  close(): void {
    this.stored.lock.release();
  }

  private apply(record: ConversationRecord): void {
    const last = this.history.at(-1);
    switch (record.type) {
      case 'title':
        this.hasTitle = true;
        break;
      case 'preferences':
        this.preferences = { ...this.preferences, ...record };
        break;
      case 'prompt':
        this.history.push(record);
        this.tokens += estimateTokens(record.parts);
        break;
      case 'reply':
        this.history.push({ ...record, results: [] });
        this.tokens = record.tokens || this.tokens + estimateTokens(record.parts);
        break;
      case 'result':
        if (last?.type === 'reply') last.results.push(record);
        this.tokens += estimateTokens(record.image ? [record, record.image] : [record]);
        break;
      case 'seen':
        this.digests.set(record.path, record.digest);
        break;
      case 'media-dropped':
        this.history = this.history.map(withoutMedia);
        break;
      case 'retraction':
        this.tokens -= estimateTokens(this.history.pop()?.parts ?? []);
        break;
      case 'compaction': {
        const text = `This is a summary of the conversation so far. Carry on from it.\n\n${record.summary}`;
        const kept = this.history.slice(this.history.length - record.kept);
        this.history = [{ type: 'prompt', parts: [{ type: 'text', text }], hidden: true }, ...kept];
        this.tokens = estimateTokens(this.history.flatMap(({ parts }): { type: string }[] => parts));
      }
    }
  }
}
