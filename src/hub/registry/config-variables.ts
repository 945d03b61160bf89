import { homedir } from 'node:os';
import { isWithin, realPath } from '../../base/paths.ts';

const NO_WORKSPACE = "stands for an editor's open folder, and this file has none; name the folder";
const REFERENCE = /^(?:(env|input):)?([\w.-]+)(?::-(.*))?$/s;
/** "." or "..", alone, as an option's value, or as a word of a command line. */
const DOT_PATH = /(?:^|[ =])[./]*\.\/?(?:$| )/;

export type Table = Record<string, unknown>;

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Fills in the variables of one server of an editor's config, and notes what it took and what it could not. */
export class Variables {
  readonly taken = new Map<string, string | undefined>();
  readonly problems: string[] = [];
  private readonly builtIn: Map<string, string>;
  /** A global config has no workspace of its own. Using the home as one would grant the server the whole home. */
  private readonly isGlobal: boolean;

  constructor(directory: string) {
    this.builtIn = new Map(
      Object.entries({ workspaceFolder: directory, userHome: homedir(), pathSeparator: '/', '/': '/' }),
    );
    this.isGlobal = isWithin(realPath(directory), realPath('~'));
  }

  /** Fills in the variables of every string within the value. Numbers and booleans become strings. */
  fill(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((each) => this.fill(each));
    if (isTable(value)) {
      const members = Object.entries(value).filter(([, each]) => each !== null);
      return Object.fromEntries(members.map(([key, each]) => [key, this.fill(each)]));
    }
    return value == null ? value : String(value).replace(/\$\{([^}]*)\}/g, (_, inner: string) => this.lookUp(inner));
  }

  /** As `fill`, for values that may name paths. In a global config, "." is reported as a problem. */
  fillPaths(value: unknown): unknown {
    if (this.isGlobal && [value].flat().some((text) => DOT_PATH.test(`${text}`)))
      this.problems.push(`"." ${NO_WORKSPACE}`);
    return this.fill(value);
  }

  private lookUp(inner: string): string {
    if (inner === 'workspaceFolder' && this.isGlobal) return this.fail(`\${${inner}} ${NO_WORKSPACE}`);
    const [, kind, written, fallback] = REFERENCE.exec(inner) ?? [];
    if (this.builtIn.has(inner) || written === undefined) {
      return this.builtIn.get(inner) ?? this.fail(`\${${inner}} is not a variable that can be filled in`);
    }
    // An editor asks the user for an input. Here it comes from the environment variable of the same name.
    const name = kind === 'input' ? written.toUpperCase().replace(/\W/g, '_') : written;
    const value = process.env[name];
    this.taken.set(name, value);
    return value || (fallback ?? value ?? this.fail(`the variable ${name} is not set`));
  }

  /** Notes the problem and returns a placeholder, so that the server's other problems can still be found. */
  private fail(problem: string): string {
    this.problems.push(problem);
    return 'unset';
  }
}
