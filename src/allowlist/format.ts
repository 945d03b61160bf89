import { parseDate } from '../base/units.ts';
import { tryParseBridgeName } from '../tickets/bridge-name.ts';
import { type NodeId, tryParseNodeId } from '../tickets/node-id.ts';

export interface Grant {
  nodeId: NodeId;
  label?: string | undefined;
  /** The bridges that the device may use; all if absent. */
  only?: readonly string[] | undefined;
  /** Milliseconds since the epoch. */
  expires?: number | undefined;
}

export interface Line {
  /** As written, so that a rewrite keeps comments and whatever it does not understand. */
  text: string;
  grant?: Grant;
  comment?: string;
  problem?: string;
  /** The device that a line with a problem is about, if that much is clear. */
  about?: NodeId;
}

/** A quoted label, a comment, or a plain word. */
const WORD = /"(?:[^"\\]|\\.)*"(?!\S)|#.*|^\s*[^\s#]+(?=#)|\S+/gs;
/** A mistyped option must not pass for a label: that would lift the very restriction that it was meant to set. */
const LOOKS_LIKE_AN_OPTION = /=|^--|^(?:only|expires?)(?:[:-]|$)/i;

function unquote(word: string): string {
  try {
    return JSON.parse(word);
  } catch {
    return word.slice(1, -1);
  }
}

/** Applies one word to the grant, or says what is wrong with it. */
function applyWord(grant: Grant, word: string): string | undefined {
  const isQuoted = /^".*"$/s.test(word);
  if (isQuoted || !LOOKS_LIKE_AN_OPTION.test(word)) {
    const text = isQuoted ? unquote(word) : word;
    grant.label = grant.label === undefined ? text : `${grant.label} ${text}`;
    return undefined;
  }
  const [, option = '', value = ''] = /^(only|expires)=(.*)$/i.exec(word) ?? [];
  if (option.toLowerCase() === 'only' && !grant.only) {
    const names = value.split(',').map(tryParseBridgeName);
    grant.only = names.filter((name) => name !== undefined);
    return names.includes(undefined) ? 'only= takes bridge names separated by commas' : undefined;
  }
  if (option.toLowerCase() === 'expires' && grant.expires === undefined) {
    grant.expires = parseDate(value);
    return grant.expires === undefined ? 'expires= takes a date such as 2030-01-31 or 2030-01-31T18:00Z' : undefined;
  }
  return 'the options are only=NAME and expires=DATE, once each; put a label that looks like one in double quotes';
}

export function parseLine(text: string): Line {
  if (/^[0-9a-f]{64}$/.test(text)) return { text, grant: { nodeId: text } };
  const words: string[] = text.match(WORD) ?? [];
  const comment = words.at(-1)?.startsWith('#') ? words.pop() : undefined;
  const [id, ...rest] = words;
  if (id === undefined) return { text };
  const nodeId = tryParseNodeId(id);
  if (!nodeId) return { text, problem: 'it does not start with a node id of 64 hex digits' };
  if (comment && /\s(?:only|expires)\s*=/i.test(comment)) {
    return {
      text,
      about: nodeId,
      problem: 'its comment holds an option; put a label with "#" in double quotes, or drop the option',
    };
  }
  const grant: Grant = { nodeId };
  for (const word of joinSpacedOptions(rest)) {
    const problem = applyWord(grant, word);
    if (problem) return { text, about: nodeId, problem };
  }
  return { text, grant, comment };
}

/** Reads `only = a, b` as `only=a,b`. */
function joinSpacedOptions(words: readonly string[]): string[] {
  const joined: string[] = [];
  for (const word of words) {
    const last = joined.at(-1) ?? '';
    const continues =
      /^(?:only|expires)(?:=|=.*,)$/i.test(last) || (/^(?:only|expires)\b/i.test(last) && /^[=,]/.test(word));
    joined.push(continues ? joined.pop() + word : word);
  }
  return joined;
}

export function parseAllowlist(text: string): Line[] {
  const lines = text.split(/\r\n|\r|\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines.map(parseLine);
}

export function formatGrant({ nodeId, label, only, expires }: Grant): string {
  const isPlain = label
    ?.split(' ')
    .every((word) => /^[\p{L}\p{N}'’()._-]+$/u.test(word) && !LOOKS_LIKE_AN_OPTION.test(word));
  return [
    nodeId,
    label && (isPlain ? label : JSON.stringify(label)),
    only && `only=${only.join(',')}`,
    expires !== undefined && `expires=${new Date(expires).toISOString().replace('.000', '')}`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function describeProblems(lines: readonly Line[]): string[] {
  return lines.flatMap(({ problem }, index) => (problem ? `line ${index + 1} is skipped: ${problem}` : []));
}

export function grantsOf(lines: readonly Line[]): Grant[] {
  return lines.flatMap(({ grant }) => grant ?? []);
}

export function isExpired({ expires }: Grant): boolean {
  return expires !== undefined && expires <= Date.now();
}
