import { findNodeAtLocation, getNodeValue, type Node, type ParseError, parseTree } from 'jsonc-parser';
import { UserError } from '../../base/errors.ts';
import { describeParseError, placeAt } from '../../base/json-syntax.ts';

/** JSON as editors save it, with comments and trailing commas. */
export interface JsonDocument {
  value: unknown;
  root: Node;
  /** "line 3, column 5" for the value at a path, or for its nearest ancestor that exists. */
  placeOf(path: readonly PropertyKey[]): string;
}

const DEEPEST = 100;

/** JSON would silently keep only the last of two members with one name. */
function findRepeatedKey(node: Node, depth: number): Node | undefined {
  if (depth > DEEPEST) throw new RangeError();
  const seen = new Set<unknown>();
  for (const child of node.children ?? []) {
    const key = child.type === 'property' ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    seen.add(key?.value);
    const deeper = findRepeatedKey(child, depth + 1);
    if (deeper) return deeper;
  }
  return undefined;
}

export function parseJsonDocument(text: string, source: string): JsonDocument {
  const refusal = (problem: string): UserError =>
    new UserError(`${source}, ${problem}.`, 'Correct it; nothing was changed.');
  const errors: ParseError[] = [];
  try {
    const root = parseTree(text, errors, { allowTrailingComma: true });
    if (errors[0]) throw refusal(describeParseError(text, errors[0]));
    if (!root) throw refusal(`${placeAt(text, 0)}: value expected`);
    const repeated = findRepeatedKey(root, 0);
    if (repeated) throw refusal(`${placeAt(text, repeated.offset)}: "${repeated.value}" is given twice`);
    const placeOf = (path: readonly PropertyKey[]): string => {
      const node = findNodeAtLocation(root, path as (string | number)[]);
      return node ? placeAt(text, node.offset) : placeOf(path.slice(0, -1));
    };
    // The parser's objects have no prototype, so turning one into a string would throw. Their clones have one.
    return { value: structuredClone(getNodeValue(root)), root, placeOf };
  } catch (error) {
    if (error instanceof RangeError) throw refusal(`${placeAt(text, 0)}: it is nested too deeply`);
    throw error;
  }
}
