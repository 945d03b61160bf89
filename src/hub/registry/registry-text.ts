import { isDeepStrictEqual } from 'node:util';
import type { Node } from 'jsonc-parser';
import { type Entry, isNamed, withoutBlanks } from './entry.ts';

// People edit servers.json too, so a change keeps their comments and their layout.

const NEW_LINE_IN_LIST = '\n    ';
/** Comments are matched so that a comma inside one is not taken for a separator. */
const COMMENT_OR_COMMA = /\/\/.*|\/\*[\s\S]*?\*\/|,/g;

const endOf = (node: Node): number => node.offset + node.length;

/** The spacing and comments before an item of the list, or before its closing bracket, without the comma. */
function gapBefore(text: string, list: Node, index: number): string {
  const previous = list.children?.[index - 1];
  const next = list.children?.[index];
  const start = previous ? endOf(previous) : list.offset + 1;
  const end = next ? next.offset : endOf(list) - 1;
  return text.slice(start, end).replace(COMMENT_OR_COMMA, (token) => (token === ',' ? '' : token));
}

function formatEntry(entry: Entry): string {
  return JSON.stringify(entry, null, 2).replaceAll('\n', NEW_LINE_IN_LIST);
}

/** The file's text with `after` as its list. Entries keep the comments before them, and unchanged ones their text. */
export function replaceList(text: string, list: Node, before: readonly Entry[], after: readonly Entry[]): string {
  const items = after.map((entry) => {
    const index = before.findIndex(isNamed(entry.name));
    const node = list.children?.[index];
    if (!node) return NEW_LINE_IN_LIST + formatEntry(entry);
    const isUnchanged = isDeepStrictEqual(withoutBlanks(entry), withoutBlanks({ ...before[index] }));
    const body = isUnchanged ? text.slice(node.offset, endOf(node)) : formatEntry(entry);
    return gapBefore(text, list, index) + body;
  });
  const lastComments = gapBefore(text, list, before.length).trimEnd();
  const newList = `[${items.join(',')}${lastComments}\n  ]`;
  return text.slice(0, list.offset) + newList + text.slice(endOf(list));
}
