import { UserError } from '../base/errors.ts';

/** `NAME=value`, or `NAME` for its value in our own environment. */
export function readVariables(texts: readonly string[] = []): Record<string, string> {
  const read = (text: string): [string, string] => {
    const [, name = '', value = process.env[name]] = /^(\w+)(?:=(.*))?$/s.exec(text) ?? [];
    if (value === undefined) {
      throw new UserError(`--env ${name || 'with that name'} is not set.`, 'Export it first, or give NAME=value.');
    }
    return [name, value];
  };
  return Object.fromEntries(texts.map(read));
}
