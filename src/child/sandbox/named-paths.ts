import { existsSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expandTilde, isWithin, realPath } from '../../base/paths.ts';
import { stateFolder } from '../../state/paths.ts';
import { type Command, tryFindProgram } from '../command.ts';
import { canonicalProgram, outermostNodeModules } from './runtimes.ts';
import { isSystemPath, NEVER_SHARED, realHome } from './system.ts';

export interface NamedPaths {
  /** The command with the paths that it names made absolute, so that it runs from any directory. */
  command: Command;
  writable: string[];
  readable: string[];
}

interface Grant {
  path: string;
  access: 'readable' | 'writable';
}

/** The files that mark the folder of a package, and that `npm start` and `uv run` take their instructions from. */
export const MANIFESTS = ['package.json', 'pyproject.toml'];

const SCRIPT = /\.(?:[cm]?[jt]s|py|rb|php|sh|jar|dll)$/i;
const LOOKS_LIKE_A_PATH = /^~$|[./\\]/;
/** What follows one of these is the name of a module or a package: `python -m x`, `npx -y x`, `uv run x`. */
const PRECEDES_A_NAME = /^(?:-[my]|run)$/;
const INTERPRETER = /(?:^|\/)(?:node|python[\d.]*)$/;
const PROJECT_OPTION = /^--(?:directory|project)\b/;
const EXECUTABLE_BITS = 0o111;

const hasManifest = (folder: string): boolean => MANIFESTS.some((name) => existsSync(join(folder, name)));
const isNeverShared = (path: string): boolean => NEVER_SHARED.some((folder) => isWithin(folder, path));

/** Whether the folder is, or holds, the home or the temporary folder. */
function isTooWide(folder: string): boolean {
  return isWithin(folder, realHome()) || isWithin(folder, realPath(tmpdir()));
}

/** What a script must be able to read: its package, or else its folder, or itself alone if that folder is too wide. */
function codeOf(script: string): string {
  const nodeModules = outermostNodeModules(script);
  if (nodeModules) return nodeModules;
  if (isTooWide(dirname(script))) return script;
  for (let folder = dirname(script); !isTooWide(folder); folder = dirname(folder)) {
    if (hasManifest(folder)) return folder;
  }
  return dirname(script);
}

function existingPath(word: string, directory: string): string | undefined {
  if (word === '') return undefined;
  const path = resolve(directory, expandTilde(word));
  return existsSync(path) ? path : undefined;
}

/** A bare word such as "stdio" or "build" is taken for a path only as the last of several arguments. */
function mayBePath(word: string, args: readonly string[], index: number): boolean {
  if (LOOKS_LIKE_A_PATH.test(word)) return true;
  const previous = args[index - 1];
  if (previous === undefined) return false;
  if (index < args.length - 1) return false;
  return !PRECEDES_A_NAME.test(previous);
}

/** The script that a program named by its path is, or links to. */
function scriptAt(path: string): string | undefined {
  const real = realpathSync(path);
  return SCRIPT.test(real) ? real : undefined;
}

/** The script behind a link on PATH, as `npm link` and `npm install -g .` leave one. runtimes.ts covers the rest. */
function linkedScript(program: string): string | undefined {
  const path = tryFindProgram(program);
  if (!path) return undefined;
  const script = scriptAt(path);
  if (!script) return undefined;
  const isLink = script !== canonicalProgram(path);
  if (!isLink) return undefined;
  return outermostNodeModules(script) ? undefined : script;
}

/** The Python virtual environment that holds the file, as in `<venv>/bin/python`. */
function venvOf(path: string): string | undefined {
  if (!statSync(path).isFile()) return undefined;
  const folder = dirname(dirname(path));
  return existsSync(join(folder, 'pyvenv.cfg')) ? realpathSync(folder) : undefined;
}

function isScript(path: string): boolean {
  const stats = statSync(path);
  if (!stats.isFile()) return false;
  return SCRIPT.test(path) || (stats.mode & EXECUTABLE_BITS) !== 0;
}

function isGrantable(path: string, readOnly: readonly string[]): boolean {
  if (path === '/') return false;
  if (isNeverShared(path)) return false;
  if (isWithin(stateFolder(), path)) return false;
  // These are visible already, and must not become writable.
  if (isSystemPath(path)) return false;
  if (readOnly.some((folder) => isWithin(folder, path))) return false;
  const stats = statSync(path);
  return stats.isFile() || stats.isDirectory();
}

/** Whether the argument is what the program runs, as in `node .` or `uv --directory x`. */
function isRunAsCode(program: string, args: readonly string[], index: number, option: string): boolean {
  if (index === 0 && INTERPRETER.test(program)) return true;
  return PROJECT_OPTION.test(option || (args[index - 1] ?? ''));
}

/** Code is never writable: a server's change to it would run outside the sandbox when the user next starts it. */
function grantFor(path: string, isRun: boolean): Grant {
  if (isScript(path)) return { path: codeOf(path), access: 'readable' };
  if (isRun && hasManifest(path)) return { path, access: 'readable' };
  if (isWithin('/etc', path)) return { path, access: 'readable' };
  return { path, access: 'writable' };
}

/** The paths that a command line names: code to read, and data to read and write, unless it is among `readOnly`. */
export function findNamedPaths(
  [program, ...args]: Command,
  directory: string,
  readOnly: readonly string[] = [],
): NamedPaths {
  const granted = { writable: new Set<string>(), readable: new Set<string>() };

  const programPath = /[/\\]/.test(program) ? existingPath(program, directory) : undefined;
  const script = programPath ? scriptAt(programPath) : linkedScript(program);
  if (script && isGrantable(script, readOnly)) granted.readable.add(codeOf(script));

  const absoluteArgs = args.map((arg, index) => {
    const [, option = '', word = ''] = /^(-[\w-]+=)?(.*)$/s.exec(arg) ?? [];
    if (!mayBePath(word, args, index)) return arg;
    const path = existingPath(word, directory);
    if (!path) return arg;
    if (isNeverShared(path)) return arg;

    const venv = venvOf(path);
    if (venv) {
      granted.readable.add(venv);
      // A venv's python is a link, and finds the venv's packages only if it is started by that link.
      return option + canonicalProgram(path);
    }

    const real = realpathSync(path);
    if (isGrantable(real, readOnly)) {
      const grant = grantFor(real, isRunAsCode(program, args, index, option));
      granted[grant.access].add(grant.path);
    }
    return option + real;
  });

  return {
    command: [programPath ?? program, ...absoluteArgs],
    writable: [...granted.writable],
    readable: [...granted.readable],
  };
}
