import fc from 'fast-check';
import { expect, test } from 'vitest';
import { History } from '../../src/kept/history.ts';
import { isSameMessage, remember } from '../../src/kept/prompt.ts';

const PROJECT = '# Project: Garden\n\n## Project instructions\nBe brief.';
const SKILLS = '## Skills\n- poem: Writes one\n\n### poem\nRhyme.';
const HEADING = 'Conversation so far:\n\n';
const HAS_ENTRY = /(^|\n\n)(user|assistant): /;

const piece = fc.oneof(
  fc.constantFrom('\n\n', '\n\n', '\n', ' ', 'user: ', 'assistant: ', '\n\nuser: ', HEADING, '> ', '/poem ', '😀', 'a'),
  fc.string({ maxLength: 3 }),
);
const anyText = fc.array(piece, { maxLength: 7 }).map((pieces) => pieces.join(''));
const typedText = anyText.map((text) => text.trim()).filter(Boolean);
/** `cutAt` is how much of the reply the chat got. A reply that is not cut may have been confirmed. */
const attempt = fc.record({ reply: anyText, cutAt: fc.option(fc.nat(12), { freq: 2 }), isConfirmed: fc.boolean() });
const anyChat = fc.record({
  project: fc.constantFrom('', PROJECT),
  skills: fc.constantFrom('', SKILLS),
  // Each attempt after a turn's first is a retry, which replaces the reply.
  turns: fc.array(fc.record({ typed: typedText, attempts: fc.array(attempt, { minLength: 1, maxLength: 2 }) }), {
    minLength: 1,
    maxLength: 4,
  }),
});

const promptOf = (...parts: string[]) => ({ text: parts.filter(Boolean).join('\n\n'), attachments: '' });
const transcriptOf = (entries) => entries.map(([role, text]) => (text ? `${role}: ${text}\n\n` : '')).join('');

/** The bridge's history of a chat, and the entries that the app has of it. */
function play({ project, skills, turns }) {
  const history = new History();
  const entries = [];
  /** For each cut reply, the index of its entry and what the chat lacks of it. */
  const cuts = [];
  for (const { typed, attempts } of turns) {
    for (const [index, { reply, cutAt, isConfirmed }] of attempts.entries()) {
      const exchange = history.add(promptOf(project, history.isEmpty ? skills : '', typed), index > 0);
      exchange.append(reply);
      exchange.endReply();
      if (cutAt === null && isConfirmed) exchange.confirmWholeReply();
    }
    const { reply, cutAt } = attempts.at(-1);
    entries.push(['user', typed], ['assistant', reply.slice(0, cutAt ?? undefined)]);
    if (cutAt !== null) cuts.push({ index: entries.length - 1, reply });
  }
  /** Whether the text is, byte for byte, also that of a chat that got more of a cut reply. */
  const isAmbiguous = (shown, message) =>
    cuts.some(({ index, reply }) => {
      const rest = transcriptOf(shown.slice(index)) + message;
      const got = shown[index]?.[1].length ?? reply.length;
      const longer = Array.from({ length: reply.length - got }, (_, more) => reply.slice(0, got + more + 1));
      return longer.some((start) => rest.startsWith(`assistant: ${start}\n\n`));
    });
  return { history, entries, isAmbiguous };
}

const remainders = (history, text, isWhole) =>
  history.match(text).flatMap(({ length, last }) => (Boolean(last) === isWhole ? text.slice(length) : []));

test("a chat's own transcript matches, and leaves the new message, unless that reads like more of the transcript", () => {
  fc.assert(
    fc.property(anyChat, typedText, (chat, message) => {
      const { history, entries, isAmbiguous } = play(chat);
      fc.pre(!HAS_ENTRY.test(message) && !isAmbiguous(entries, message));
      expect([...new Set(remainders(history, transcriptOf(entries) + message, true))]).toEqual([message]);
    }),
  );
});

test('without its last turn it leaves the retried message, whatever that holds', () => {
  fc.assert(
    fc.property(anyChat, (chat) => {
      const { history, entries, isAmbiguous } = play(chat);
      const [[, typed]] = entries.splice(-2);
      fc.pre(!isAmbiguous(entries, typed));
      expect(remainders(history, transcriptOf(entries) + typed, false)).toContain(typed);
    }),
  );
});

test('what is stored matches too, if no reply was cut', () => {
  fc.assert(
    fc.property(anyChat, (chat) => {
      const turns = chat.turns.map(({ typed, attempts }) => ({ typed, attempts: [{ ...attempts[0], cutAt: null }] }));
      const { history, entries } = play({ ...chat, turns });
      const restored = new History(JSON.parse(JSON.stringify(history.toStored())));
      expect(remainders(restored, `${transcriptOf(entries)}next`, true)).toEqual(['next']);
    }),
  );
});

test('a transcript with one more character in any entry, or with one more turn, does not match', () => {
  fc.assert(
    fc.property(anyChat, fc.nat(), fc.nat(), fc.boolean(), (chat, which, where, addsTurn) => {
      const { history, entries } = play(chat);
      const entry = entries[which % entries.length];
      const at = where % (entry[1].length + 1);
      // A change behind a blank line of the last turn makes a text that a shorter reply and a longer message make too.
      fc.pre(addsTurn || which % entries.length < entries.length - 2 || !`${entry[1].slice(0, at)}\n`.includes('\n\n'));
      if (addsTurn) entries.push(['user', '§']);
      else entry[1] = `${entry[1].slice(0, at)}§${entry[1].slice(at)}`;
      expect(remainders(history, `${transcriptOf(entries)}next`, true)).toEqual([]);
    }),
  );
});

test('a reply that the chat is known to have whole does not match when it is shortened', () => {
  const attempts = [{ reply: 'One. Two.', cutAt: null, isConfirmed: true }];
  const { history } = play({ project: '', skills: '', turns: [{ typed: 'hi', attempts }] });
  for (const reply of ['assistant: One.\n\n', ''])
    expect(remainders(history, `user: hi\n\n${reply}next`, true)).toEqual([]);
});

test('a retry is the same message without the skills, and a message whose start is known is no other', () => {
  fc.assert(
    fc.property(fc.constantFrom('', PROJECT), typedText, typedText, (project, typed, other) => {
      const afterTranscript = (text) => remember({ ...promptOf(project, SKILLS, text), typed: text });
      const plain = remember(promptOf(project, typed));
      expect(isSameMessage(remember(promptOf(project, SKILLS, typed)), plain)).toBe(true);
      expect(isSameMessage(plain, afterTranscript(typed))).toBe(true);
      expect(isSameMessage(plain, afterTranscript(`${other}\n\n${typed}`))).toBe(false);
      expect(isSameMessage(afterTranscript(`${other}\n\n${typed}`), plain)).toBe(false);
      expect(isSameMessage(plain, remember({ ...promptOf(project, typed), attachments: 'a file' }))).toBe(false);
    }),
  );
});

test('in a project, a message that starts with its own last paragraph is read whole', () => {
  const attempts = [{ reply: '', cutAt: null }];
  const { history } = play({ project: PROJECT, skills: '', turns: [{ typed: 'go\n\ngo', attempts }] });
  expect(remainders(history, 'user: go\n\ngo\n\nnext', true)).toEqual(['next']);
});

test('a retry after a transcript does not make that transcript optional', () => {
  const history = new History();
  history.replaceWith('user: private\n\n');
  history.add(promptOf('go on'), true);
  expect(remainders(history, 'user: private\n\nuser: go on\n\nnext', true)).toEqual(['next']);
  expect(remainders(history, 'user: go on\n\nnext', true)).toEqual([]);
});
