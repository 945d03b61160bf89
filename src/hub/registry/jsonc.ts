import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { UserError } from '../../base/errors.ts';

/** JSON as editors save it, with comments and trailing commas. */
export interface JsonDocument {
  value: unknown;
  root: Node;
  /** "line 3, column 5" for the value at a path, or for its nearest ancestor that exists. */
  placeOf(path: readonly PropertyKey[]): string;
}

const DEEPEST = 100;

function place(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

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
  const fail = (offset: number, problem: string): never => {
    throw new UserError(`${source}, ${place(text, offset)}: ${problem}.`, 'Correct it; nothing was changed.');
  };
  const errors: ParseError[] = [];
  try {
    const root = parseTree(text, errors, { allowTrailingComma: true });
    const [{ offset = 0, error = undefined } = {}] = errors;
    if (error !== undefined || !root) {
      return fail(
        offset,
        printParseErrorCode(error as never)
          .replace(/\B[A-Z]/g, ' $&')
          .toLowerCase(),
      );
    }
    const repeated = findRepeatedKey(root, 0);
    if (repeated) fail(repeated.offset, `"${repeated.value}" is given twice`);
    const placeOf = (path: readonly PropertyKey[]): string => {
      const node = findNodeAtLocation(root, path as (string | number)[]);
      return node ? place(text, node.offset) : placeOf(path.slice(0, -1));
    };
    // The parser's objects have no prototype, and so could not be put into a message.
    return { value: structuredClone(getNodeValue(root)), root, placeOf };
  } catch (error) {
    if (error instanceof RangeError) fail(0, 'it is nested too deeply');
    throw error;
  }
}
