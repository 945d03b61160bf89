import { existsSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import which from 'which';
import { expandTilde, isWithin, realPath } from '../../base/paths.ts';
import { stateFolder } from '../../state/paths.ts';
import type { Command } from '../command.ts';
import { canonicalProgram, outermostNodeModules } from './runtimes.ts';
import { isSystemPath, NEVER_SHARED, realHome } from './system.ts';

export interface NamedPaths {
  /** With those paths made absolute, so that it runs from any directory. */
  command: Command;
  writable: string[];
  readable: string[];
}

const SCRIPT = /\.(?:[cm]?[jt]s|py|rb|php|sh|jar|dll)$/i;
const MANIFESTS = ['package.json', 'pyproject.toml'];

/** A script needs its package, or without one at least its neighbours, unless those are everything or anything. */
function packageOf(script: string): string {
  const isTooWide = (folder: string): boolean => isWithin(folder, realHome()) || isWithin(folder, realPath(tmpdir()));
  for (let folder = dirname(script); !isTooWide(folder); folder = dirname(folder)) {
    if (MANIFESTS.some((manifest) => existsSync(join(folder, manifest)))) return folder;
  }
  return isTooWide(dirname(script)) ? script : dirname(script);
}

/** A bare word such as "stdio" or "build" is not usually a path, even if there is one by that name. */
function existingPath(word: string, directory: string, mayBeBare = false): string | undefined {
  const path = resolve(directory, expandTilde(word));
  return word && (mayBeBare || /^~$|[./\\]/.test(word)) && existsSync(path) ? path : undefined;
}

/** A bare word can be a path if it comes last, after another argument that does not make it a module's name. */
function isFinalOperand(args: readonly string[], index: number): boolean {
  return index > 0 && index === args.length - 1 && !/^(?:-[my]|run)$/.test(args[index - 1] ?? '');
}

/** The script behind a program: by its path, or by a link on PATH, as `npm link` and `npm install -g .` leave one. */
function scriptOf(program: string, programPath: string | undefined): string | undefined {
  const path = programPath ?? which.sync(program, { nothrow: true });
  const real = path && realpathSync(path);
  if (!real || !SCRIPT.test(real)) return undefined;
  return programPath || (real !== canonicalProgram(path) && !outermostNodeModules(real)) ? real : undefined;
}

function isGrantable(path: string): boolean {
  const stats = statSync(path);
  const isClosed = path === '/' || [...NEVER_SHARED, stateFolder()].some((folder) => isWithin(folder, path));
  return !isClosed && !isSystemPath(path) && (stats.isFile() || stats.isDirectory());
}

/** The paths that a command line names: code to read, and data to read and write, unless it is among `readOnly`. */
export function findNamedPaths(
  [program, ...args]: Command,
  directory: string,
  readOnly: readonly string[] = [],
): NamedPaths {
  const [writable, readable] = [new Set<string>(), new Set<string>()];
  const grant = (path: string, kind: 'script' | 'package' | 'data'): void => {
    if (!isGrantable(path) || readOnly.some((folder) => isWithin(folder, path))) return;
    if (kind === 'script') readable.add(outermostNodeModules(path) ?? packageOf(path));
    else (kind === 'package' || isWithin('/etc', path) ? readable : writable).add(path);
  };
  const programPath = /[/\\]/.test(program) ? existingPath(program, directory) : undefined;
  const script = scriptOf(program, programPath);
  if (script) grant(script, 'script');
  const absoluteArgs = args.map((arg, index) => {
    const [, option = '', word = ''] = /^(-[\w-]+=)?(.*)$/s.exec(arg) ?? [];
    const path = existingPath(word, directory, isFinalOperand(args, index));
    if (!path || NEVER_SHARED.some((folder) => isWithin(folder, path))) return arg;
    const real = realpathSync(path);
    const stats = statSync(real);
    // A venv's python is a link that must not be followed.
    const venv = dirname(dirname(path));
    if (stats.isFile() && existsSync(join(venv, 'pyvenv.cfg'))) {
      readable.add(realpathSync(venv));
      return option + canonicalProgram(path);
    }
    const isRun =
      (index === 0 && /(?:^|\/)(?:node|python[\d.]*)$/.test(program)) ||
      /^--(?:directory|project)\b/.test(option || (args[index - 1] ?? ''));
    // Code that a server could change would run outside the sandbox, the next time the user starts it.
    if (stats.isDirectory() && isRun && MANIFESTS.some((manifest) => existsSync(join(real, manifest))))
      grant(real, 'package');
    else grant(real, stats.isFile() && (SCRIPT.test(real) || (stats.mode & 0o111) > 0) ? 'script' : 'data');
    return option + real;
  });
  return { command: [programPath ?? program, ...absoluteArgs], writable: [...writable], readable: [...readable] };
}
