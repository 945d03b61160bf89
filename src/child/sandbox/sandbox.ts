import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { isWithin } from '../../base/paths.ts';
import { makePrivateFolder } from '../../state/files.ts';
import type { ChildOptions } from '../child.ts';
import { type Command, findProgram, variablesMatching } from '../command.ts';
import { ISOLATION, probeBubblewrap } from './bubblewrap.ts';
import { mountArguments, requireGrantable } from './mounts.ts';
import { canonicalProgram, findRuntimes } from './runtimes.ts';
import { isSystemPath, SYSTEM_PATH } from './system.ts';

export interface Sandbox {
  /** The host's folder that the command gets as its home, and keeps its caches in. */
  home: string;
  writable: readonly string[];
  readable: readonly string[];
  network: boolean;
  /** Where to look for the command, if not on our own PATH. */
  searchPath?: string | undefined;
  /** The working directory. A fresh, empty one if not given. */
  directory?: string | undefined;
}

const HOME = '/sandbox/home';
const FRESH_DIRECTORY = '/sandbox/work';
const CERTIFICATES = /^(?:NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE)$/;
const AMBIENT = /^(?:LANG|LC_\w+|TZ|(?:https?|no)_proxy|(?:HTTPS?|NO)_PROXY)$/;

/** The user's locale, time zone, proxy and certificate variables. */
export function ambientVariables(): Record<string, string> {
  return variablesMatching(AMBIENT, CERTIFICATES);
}

let bubblewrapPath: string | undefined;

/** The path of a working bubblewrap, or an error. `wayOut` tells the user how to run without a sandbox instead. */
export function requireBubblewrap(wayOut: string): string {
  const bubblewrap = bubblewrapPath ? { path: bubblewrapPath } : probeBubblewrap();
  if ('problem' in bubblewrap) throw new UserError(bubblewrap.problem, `${bubblewrap.remedy}, or ${wayOut}.`);
  bubblewrapPath = bubblewrap.path;
  return bubblewrap.path;
}

function certificateFiles(variables: Record<string, string>): string[] {
  const paths = Object.entries(variablesMatching(CERTIFICATES)).filter(([name]) => name in variables);
  return paths
    .map(([, path]) => resolve(path))
    .filter((path) => existsSync(path) && !isSystemPath(path) && !isWithin('/etc/ssl/certs', path));
}

/** How to start the command in the sandbox, with those variables and no others. */
export function sandboxed(
  bubblewrap: string,
  [name, ...args]: Command,
  variables: Record<string, string>,
  sandbox: Sandbox,
): ChildOptions {
  const { home, writable, readable, network, directory = FRESH_DIRECTORY } = sandbox;
  const program = resolve(findProgram(name, sandbox.searchPath));
  [...writable, ...readable].forEach(requireGrantable);
  makePrivateFolder(home);
  const runtimes = findRuntimes(program, sandbox.searchPath ?? process.env.PATH);
  const isNotYetShown = (path: string): boolean => !writable.some((grant) => isWithin(grant, realpathSync(path)));
  const needed = [...runtimes.readable, ...certificateFiles(variables)].filter(isNotYetShown);
  const searchPath = new Set([...runtimes.searchPath, ...SYSTEM_PATH]);
  const environment = { PATH: [...searchPath].join(':'), HOME, LANG: 'C.UTF-8', ...variables };
  const settings = [
    ...ISOLATION,
    ...(network ? ['--share-net'] : []),
    ...mountArguments({ writable, readable: [...readable, ...needed], links: runtimes.links }),
    ...['--bind', home, HOME, '--tmpfs', FRESH_DIRECTORY, '--remount-ro', '/', '--chdir', directory, '--clearenv'],
    ...Object.entries(environment).flatMap((variable) => ['--setenv', ...variable]),
  ];
  if (settings.some((setting) => setting.includes('\0'))) {
    throw new UserError('A variable holds a NUL character.', 'Remove it.');
  }
  // The settings go through a pipe. As arguments, their secrets would be in the process list. As bubblewrap's own
  // environment, a variable such as LD_PRELOAD would act outside the sandbox.
  return {
    command: [bubblewrap, '--args', '3', '--', canonicalProgram(program), ...args],
    environment: {},
    descriptor3: Buffer.from(settings.map((setting) => `${setting}\0`).join('')),
  };
}
