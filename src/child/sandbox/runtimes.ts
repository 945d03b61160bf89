import { closeSync, existsSync, lstatSync, openSync, readlinkSync, readSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from '../../base/paths.ts';
import { tryFindProgram } from '../command.ts';
import { isSystemPath, realHome } from './system.ts';

/** What the sandbox must show to run programs that are installed outside the system's folders, as by nvm or pyenv. */
export interface Runtimes {
  readable: Set<string>;
  /** Links to recreate in the sandbox, from path to target. Their folders hold other things, and so are not shown. */
  links: Map<string, string>;
  searchPath: Set<string>;
}

/** Launchers such as npx and uvx look these up on PATH, so every sandbox gets them. */
const COMMON_RUNTIMES = ['node', 'python3', 'uv'];
const SIGNS_OF_AN_INSTALLATION = ['pyvenv.cfg', 'lib/node_modules', 'conda-meta', 'shims', 'lib/pkgconfig'];

export function outermostNodeModules(path: string): string | undefined {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
}

/** The folder that a program was installed into, if it holds nothing but software. */
function installationOf(program: string): string | undefined {
  const prefix = dirname(dirname(program));
  const isPersonal = isWithin(prefix, realHome()) || basename(prefix) === '.local';
  const isInstallation = !isPersonal && SIGNS_OF_AN_INSTALLATION.some((sign) => existsSync(join(prefix, sign)));
  return outermostNodeModules(program) ?? (isInstallation ? prefix : undefined);
}

function interpreterOf(script: string): string | undefined {
  const head = Buffer.alloc(256);
  try {
    const descriptor = openSync(script, 'r');
    readSync(descriptor, head);
    closeSync(descriptor);
  } catch {
    // A program that cannot be read is not a script, because an interpreter would have to read it.
  }
  return /^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?([^\s\0]+)/.exec(head.toString())?.[1];
}

/** Resolves links in the program's folders, but not the program itself: a venv's python works only through its link. */
export function canonicalProgram(path: string): string {
  return join(realpathSync(dirname(path)), basename(path));
}

export function findRuntimes(program: string, searchPath: string | undefined): Runtimes {
  const runtimes: Runtimes = { readable: new Set(), links: new Map(), searchPath: new Set() };
  const programs = new Set<string>();
  const addProgram = (name: string | undefined): void => {
    const found = name && tryFindProgram(name, searchPath);
    if (!found) return;
    programs.add(found);
    runtimes.searchPath.add(realpathSync(dirname(found)));
  };
  [program, ...COMMON_RUNTIMES].forEach(addProgram);

  // The loop also visits the link targets and interpreters that it adds to the set.
  for (const asNamed of programs) {
    const path = canonicalProgram(asNamed);
    const target = lstatSync(path).isSymbolicLink() ? resolve(dirname(path), readlinkSync(path)) : undefined;
    if (target) programs.add(target);
    else addProgram(interpreterOf(path));
    if (isSystemPath(path)) continue;
    if (asNamed !== path) runtimes.links.set(asNamed, path);
    const installation = installationOf(path);
    if (installation || !target) runtimes.readable.add(installation ?? path);
    else runtimes.links.set(path, target);
  }
  return runtimes;
}
