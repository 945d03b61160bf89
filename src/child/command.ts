import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { UserError } from '../base/errors.ts';
import { programAt, programOnPath } from './search-path.ts';

export type Command = readonly [program: string, ...args: string[]];

/** Thunderbolt's own secrets, which no wrapped command has any use for. */
const OWN_SECRETS = ['THUNDERBOLT_TOKEN', 'THUNDERBOLT_SECRET_KEY'];

/** Our environment, for a command that the user runs as themselves. */
export function inheritedEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_SECRETS.includes(name.toUpperCase())));
}

/** Those of our own variables whose names match one of the patterns. */
export function variablesMatching(...patterns: RegExp[]): Record<string, string> {
  const isWanted = (name: string): boolean => patterns.some((pattern) => pattern.test(name));
  return Object.fromEntries(
    Object.entries(process.env).filter((entry): entry is [string, string] => isWanted(entry[0])),
  );
}

/** Whether a program is named by its place, as in `./server`, and not by a name to look up. */
export const isPath = (program: string): boolean => basename(program) !== program;

/** A name is looked up on the PATH alone; only a typed path is taken from the current directory. */
export function tryFindProgram(program: string, path = process.env.PATH): string | undefined {
  return isPath(program) ? programAt(resolve(program)) : programOnPath(program, path);
}

/** The absolute path to start the program by. Throws if there is nothing to run. */
export function findProgram(program: string, path = process.env.PATH): string {
  const found = tryFindProgram(program, path);
  if (found) return found;
  if (isPath(program) && existsSync(program)) {
    const remedy =
      process.platform === 'win32' ? 'Name its interpreter.' : 'Run `chmod +x` on it, or name its interpreter.';
    throw new UserError(`"${program}" is not an executable file.`, remedy);
  }
  const [, variable] = /^(\w+)=/.exec(program) ?? [];
  if (variable) {
    throw new UserError(`Command not found: "${variable}=…".`, 'No shell is used: set variables before `thunderbolt`.');
  }
  // A whole command line in one word may hold secrets, so only its first word is shown.
  const [first, ...rest] = program.split(' ');
  throw rest.length > 0
    ? new UserError(`Command not found: "${first} …".`, 'No shell is used: pass the program and each argument apart.')
    : new UserError(`Command not found: "${program}".`, 'Install it, or give its full path.');
}
