import { type ParseError, printParseErrorCode, visit } from 'jsonc-parser';

// Messages about JSON give a place and never the text there, which may be a secret. JSON.parse's own quote it.

/** Such as "line 3, column 5". */
export function placeAt(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** Such as "line 3, column 5: comma expected". */
export function describeParseError(text: string, { error, offset }: Omit<ParseError, 'length'>): string {
  const name = printParseErrorCode(error);
  const words = name.replace(/\B[A-Z]/g, ' $&').toLowerCase();
  return `${placeAt(text, offset)}: ${name === 'InvalidCommentToken' ? 'comments are not allowed here' : words}`;
}

/** Where and why JSON.parse refused the text. */
export function whyNotJson(text: string): string {
  let first: string | undefined;
  const onError = (error: ParseError['error'], offset: number): void => {
    first ??= describeParseError(text, { error, offset });
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {
    // Deep nesting overflows this parser's stack.
  }
  return first ?? 'line 1: this is not JSON';
}
