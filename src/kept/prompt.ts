import type { Message } from '../messages/reader.ts';
import { asObject, asString, paramsOf, withParams } from './acp.ts';
import { hashOf } from './digest.ts';
import { limits } from './limits.ts';
import { CATCH_UP } from './remarks.ts';

// The app sends a prompt as one text, whose parts each end in a blank line. All but the last are optional:
//
//   # Project: …   ## Skills …   (instructions of skills named with a slash)   Conversation so far: …   the user's text
//
// Nothing is escaped and no part has an end marker, so the text alone does not say where the user's own begins.

export const BLANK_LINE = '\n\n';
export const TRANSCRIPT_HEADING = `Conversation so far:${BLANK_LINE}`;

const STARTS_WITH_PREAMBLE = /^(?:# Project: |## Skills\n|Conversation so far:\n\n)/;
const HAS_SKILLS = /(?:^|\n\n)## Skills\n/;
const MAY_HAVE_PREFIX = /^> |(?:^|\s)\/[\w-]+(?=\s|$)/;
const UNDELIVERED_NOTE = /\n\n(?:\[Attachment "[^\n]*" could not be delivered to this agent\](?:\n|$))+$/;

export interface Prompt {
  /** The first block's text. */
  text: string;
  /** A hash of all other blocks. */
  attachments: string;
  /** The user's own part of the text, where a transcript has shown at which point that starts. */
  typed?: string;
}

/** What is remembered of a prompt, to know it when it comes again. */
export interface PromptMemory extends Partial<Prompt>, PromptDigest {}

/** What is left of that once the text is gone. */
export interface PromptDigest {
  hash: string;
  /** A hash of the last paragraph, which is always the user's own. */
  endHash: string;
  /** Whether it has the skills or a transcript, which only a session's first prompt has. */
  hasFirstParts: boolean;
}

function blocksOf(request: Message): unknown[] {
  const { prompt } = paramsOf(request);
  return Array.isArray(prompt) ? prompt : [];
}

export function readPrompt(request: Message): Prompt {
  const blocks = blocksOf(request);
  const text = asString(asObject(blocks[0]).text);
  return { text: text ?? '', attachments: hashOf(JSON.stringify(text === undefined ? blocks : blocks.slice(1))) };
}

export function withText(request: Message, text: string): Message {
  const [first, ...rest] = blocksOf(request);
  return withParams(request, { ...paramsOf(request), prompt: [{ ...asObject(first), text }, ...rest] });
}

export function withLeadingText(request: Message, text: string): Message {
  return withParams(request, { ...paramsOf(request), prompt: [{ type: 'text', text }, ...blocksOf(request)] });
}

/** Where the transcript's heading stands, or -1. */
export function findTranscript(text: string): number {
  return (BLANK_LINE + text).indexOf(BLANK_LINE + TRANSCRIPT_HEADING);
}

/** If the prompt is the `/catchup` command, the text that the app put before it. */
export function textBeforeCatchUp({ text }: Prompt): string | undefined {
  const command = `/${CATCH_UP.name}`;
  const trimmed = text.trimEnd();
  if (trimmed === command) return '';
  const isCommand = STARTS_WITH_PREAMBLE.test(trimmed) && trimmed.endsWith(BLANK_LINE + command);
  return isCommand ? trimmed.slice(0, -(BLANK_LINE + command).length) : undefined;
}

/** Where the user's own text may start, at or after `from`. */
function paragraphStarts(text: string, from: number): number[] {
  const starts: number[] = [];
  let blank = text.lastIndexOf(BLANK_LINE);
  while (blank >= from && starts.length < limits.history.paragraphs) {
    starts.push(blank + BLANK_LINE.length);
    blank = blank === 0 ? -1 : text.lastIndexOf(BLANK_LINE, blank - 1);
  }
  return starts;
}

/** Each way in which a later transcript may show this prompt, with any transcript that it brought itself. */
export function* formsInTranscript(prompt: Prompt, canHaveTranscript: boolean): Generator<string> {
  const text = prompt.text.replace(UNDELIVERED_NOTE, '');
  const entry = (start: number): string => (start < text.length ? `user: ${text.slice(start)}${BLANK_LINE}` : '');
  const heading = canHaveTranscript ? findTranscript(text) : -1;
  if (heading >= 0) {
    const from = heading + TRANSCRIPT_HEADING.length;
    for (const start of paragraphStarts(text, from)) yield text.slice(from, start) + entry(start);
  }
  yield entry(0);
  if (!STARTS_WITH_PREAMBLE.test(text) && !MAY_HAVE_PREFIX.test(text)) return;
  // The user may have typed that heading. If not, no chat shows this prompt without the transcript before it.
  yield* paragraphStarts(text, 0)
    .filter((start) => heading < 0 || start <= heading)
    .map(entry);
}

const hasFirstParts = (text: string): boolean => HAS_SKILLS.test(text) || findTranscript(text) >= 0;

export function remember(prompt: Prompt): PromptMemory {
  const { text, attachments } = prompt;
  const lastParagraph = text.slice((BLANK_LINE + text).lastIndexOf(BLANK_LINE));
  const digest = {
    hash: hashOf(attachments + text),
    endHash: hashOf(attachments + lastParagraph),
    hasFirstParts: hasFirstParts(text),
  };
  return text.length > limits.history.text ? digest : { ...digest, ...prompt };
}

export function withoutText({ hash, endHash, hasFirstParts }: PromptMemory): PromptDigest {
  return { hash, endHash, hasFirstParts };
}

/** Whether the first preamble is the second with the parts that only a session's first prompt has. */
function isFirstPromptsPreamble(fuller: readonly string[], other: readonly string[]): boolean {
  const text = fuller.map((paragraph) => paragraph + BLANK_LINE).join('');
  return hasFirstParts(text) && other.every((paragraph) => text.includes(paragraph));
}

/** Whether the prompt may be that text of the user's, after some preamble. */
function canBeTyped(typed: string | undefined, prompt: PromptMemory): boolean {
  if (typed === undefined) return true;
  return prompt.typed === undefined ? (BLANK_LINE + prompt.text).endsWith(BLANK_LINE + typed) : prompt.typed === typed;
}

/** Whether the user has sent the same message again. The app leaves the skills and the transcript out of a retry. */
export function isSameMessage(a: PromptMemory, b: PromptMemory): boolean {
  if (a.hash === b.hash) return true;
  if (a.endHash !== b.endHash) return false;
  // Without the texts it is a guess, and not running a message is the safer mistake: its sender is told.
  if (a.text === undefined || b.text === undefined) return a.hasFirstParts || b.hasFirstParts;
  if (!canBeTyped(a.typed, b) || !canBeTyped(b.typed, a)) return false;
  const [first, second] = [a.text.split(BLANK_LINE), b.text.split(BLANK_LINE)];
  while (first.length > 0 && first.at(-1) === second.at(-1)) {
    first.pop();
    second.pop();
  }
  return isFirstPromptsPreamble(first, second) || isFirstPromptsPreamble(second, first);
}
