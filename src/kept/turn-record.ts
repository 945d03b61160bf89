import { truncate } from '../base/text.ts';
import type { Message } from '../messages/reader.ts';
import { asObject, asString, type Loose } from './acp.ts';
import { findOpenFence } from './code-fence.ts';
import { limits } from './limits.ts';
import type { Update } from './update.ts';

interface Placed {
  order: number;
  /** How much of the turn's text came before it. */
  textOffset: number;
  size: number;
}

/** Plain chunks that followed one another, joined. A token's message is many times the size of its text. */
interface JoinedChunks extends Placed {
  kind: 'chunks';
  joinKey: string;
  fields: Loose;
  content: string;
  isText: boolean;
}

interface WholeMessage extends Placed, Pick<Update, 'message' | 'type' | 'toolCallId' | 'text'> {
  kind: 'message';
}

export type RecordEntry = JoinedChunks | WholeMessage;

/** What the records of one bridge hold together. */
export interface RecordTotal {
  size: number;
}

const textOf = (entry: RecordEntry): string =>
  entry.kind === 'message' ? entry.text : entry.isText ? entry.content : '';

/** What an agent sent during one turn, within a bound. All else gives way before any text does. */
export class TurnRecord {
  textLength = 0;
  hasToolCalls = false;
  /** What had to be left out. Text goes only from the start, so the final answer survives. */
  readonly dropped = { updates: 0, characters: 0 };
  private texts: RecordEntry[] = [];
  private others: RecordEntry[] = [];
  private last: RecordEntry | undefined;
  private size = 0;
  private readonly toolTitles = new Map<string, Loose>();

  constructor(private readonly total: RecordTotal) {}

  add(update: Update): void {
    // Chosen first, or one huge update that is about to be dropped would make the bridge look full.
    const bound = this.total.size > limits.record.allTurns ? limits.record.turnWhenFull : limits.record.turn;
    if (update.type === 'tool_call') this.noteToolCall(update);
    const { last } = this;
    const content = asString(asObject(update.fields.content).text) ?? '';
    if (last?.kind === 'chunks' && last.joinKey === update.joinKey) {
      last.content += content;
      this.resize(last, content.length);
    } else {
      this.last = this.entryFor(update, content);
      const isText = this.last.kind === 'chunks' ? this.last.isText : update.text !== '';
      (isText ? this.texts : this.others).push(this.last);
      this.resize(this.last, limits.record.overhead + (update.joinKey ? content.length : update.message.bytes.length));
    }
    this.textLength += update.text.length;
    // Making room for a while at once keeps the cost of dropping small.
    if (this.size > bound) this.shrinkTo(bound * 0.75);
  }

  /** The entries from that much of the turn's text on, in order. */
  entriesFrom(textOffset: number): RecordEntry[] {
    const entries = [...this.texts, ...this.others].sort((a, b) => a.order - b.order);
    return entries.flatMap((entry) => {
      const seen = textOffset - entry.textOffset;
      if (seen <= 0) return entry;
      if (seen >= textOf(entry).length) return [];
      return entry.kind === 'chunks' ? { ...entry, content: entry.content.slice(seen), textOffset } : entry;
    });
  }

  /** The offset, or the start of the code block that it lies in. A reply that began there would show code as prose. */
  outsideCodeBlock(textOffset: number): number {
    const start = this.texts[0]?.textOffset ?? 0;
    const fence = findOpenFence(
      this.texts
        .map(textOf)
        .join('')
        .slice(0, Math.max(textOffset - start, 0)),
    );
    return fence ? start + fence.start : textOffset;
  }

  /** Announces a tool call whose own announcement is not shown again. */
  announcementOf(toolCallId: string): Loose {
    return { sessionUpdate: 'tool_call', toolCallId, title: 'Tool call', ...this.toolTitles.get(toolCallId) };
  }

  clear(): void {
    this.total.size -= this.size;
    this.size = 0;
    this.texts = [];
    this.others = [];
    this.last = undefined;
    this.toolTitles.clear();
  }

  private entryFor({ message, type, toolCallId, text, joinKey, fields }: Update, content: string): RecordEntry {
    const placed = { order: (this.last?.order ?? 0) + 1, textOffset: this.textLength, size: 0 };
    if (joinKey) {
      const isText = type === 'agent_message_chunk';
      return { ...placed, kind: 'chunks', joinKey, fields: { ...fields, content: undefined }, content, isText };
    }
    // A message is often a small view of a large buffer, all of which it would keep in memory.
    const copy: Message = { ...message, bytes: Buffer.from(message.bytes) };
    return { ...placed, kind: 'message', message: copy, type, toolCallId, text };
  }

  private noteToolCall({ toolCallId, fields }: Update): void {
    this.hasToolCalls = true;
    if (toolCallId === undefined) return;
    const [oldest = ''] = this.toolTitles.keys();
    if (this.toolTitles.size >= limits.record.toolTitles) this.toolTitles.delete(oldest);
    const title = truncate(asString(fields.title) ?? '', limits.record.toolTitle);
    this.toolTitles.set(toolCallId, structuredClone({ title, kind: asString(fields.kind) }));
  }

  private resize(entry: RecordEntry, change: number): void {
    entry.size += change;
    this.size += change;
    this.total.size += change;
  }

  private shrinkTo(size: number): void {
    this.dropped.updates += this.dropOldest(this.others, size).length;
    const gone = this.dropOldest(this.texts, size);
    for (const entry of gone) this.dropped.characters += textOf(entry).length;
    const newest = gone.at(-1);
    if (newest) this.restoreEnd(newest, size - this.size - limits.record.overhead);
  }

  /** Takes back up to that many characters of a dropped entry, which may hold the whole final answer. */
  private restoreEnd(entry: RecordEntry, room: number): void {
    const text = textOf(entry);
    const end = text.slice(Math.max(text.length - room, 0));
    // The cut must not fall inside a surrogate pair. A copy is made, since a slice keeps all of its source in memory.
    const content = structuredClone(end.replace(/^[\udc00-\udfff]/, ''));
    if (!content) return;
    const fields = entry.kind === 'chunks' ? entry.fields : { sessionUpdate: entry.type };
    const placed = { order: entry.order, textOffset: entry.textOffset + text.length - content.length, size: 0 };
    const restored: JoinedChunks = { ...placed, kind: 'chunks', joinKey: '', fields, content, isText: true };
    this.texts.unshift(restored);
    this.resize(restored, limits.record.overhead + content.length);
    this.dropped.characters -= content.length;
  }

  private dropOldest(entries: RecordEntry[], size: number): RecordEntry[] {
    let count = 0;
    for (const entry of entries) {
      if (this.size <= size) break;
      this.resize(entry, -entry.size);
      // Nothing may be joined to an entry that is gone.
      if (entry.kind === 'chunks') Object.assign(entry, { joinKey: '' });
      count++;
    }
    return entries.splice(0, count);
  }
}
