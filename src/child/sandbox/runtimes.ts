import { closeSync, existsSync, lstatSync, openSync, readlinkSync, readSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import which from 'which';
import { isWithin } from '../../base/paths.ts';
import { isSystemPath, realHome } from './system.ts';

/** What has to be visible for programs from outside the system's folders to run, as those of nvm or pyenv are. */
export interface Runtimes {
  readable: Set<string>;
  /** Links to make, where their own folder holds too much else to be shown. */
  links: Map<string, string>;
  searchPath: Set<string>;
}

/** Launchers start these by name. */
const COMPANIONS = ['node', 'python3', 'uv'];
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
    // A program may be executable without being readable, but then it is no script.
  }
  return /^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?([^\s\0]+)/.exec(head.toString())?.[1];
}

/** With the links in its folder's path resolved, but not a link at its end: a venv's python must stay the venv's. */
export function canonicalProgram(path: string): string {
  return join(realpathSync(dirname(path)), basename(path));
}

export function findRuntimes(program: string, searchPath: string | undefined): Runtimes {
  const runtimes: Runtimes = { readable: new Set(), links: new Map(), searchPath: new Set() };
  const programs = new Set<string>();
  const want = (name: string | undefined): void => {
    const found = name && which.sync(name, { nothrow: true, path: searchPath });
    if (!found) return;
    programs.add(resolve(found));
    runtimes.searchPath.add(realpathSync(dirname(found)));
  };
  [program, ...COMPANIONS].forEach(want);

  // Iterating a set also visits what is added on the way.
  for (const asNamed of programs) {
    const path = canonicalProgram(asNamed);
    const target = lstatSync(path).isSymbolicLink() ? resolve(dirname(path), readlinkSync(path)) : undefined;
    if (target) programs.add(target);
    else want(interpreterOf(path));
    if (isSystemPath(path)) continue;
    if (asNamed !== path) runtimes.links.set(asNamed, path);
    const installation = installationOf(path);
    if (installation || !target) runtimes.readable.add(installation ?? path);
    else runtimes.links.set(path, target);
  }
  return runtimes;
}
