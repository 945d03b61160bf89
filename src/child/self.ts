import { existsSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { isWithin } from '../base/paths.ts';
import type { Command } from './command.ts';

/** Homebrew keeps each version in Cellar/<formula>/<version>, and links opt/<formula> to the current one. */
const HOMEBREW_VERSION = /\/Cellar\/([^/]+)\/[^/]+\//;
/** fnm makes a link for each shell, and npm puts a project's links on PATH for one command. */
const SHORT_LIVED_LINKS = /[\\/](?:fnm_multishells|node_modules[\\/]\.bin)[\\/]/;

function isShortLived(path: string): boolean {
  const temporaryFolders = [tmpdir(), process.env.XDG_RUNTIME_DIR];
  return SHORT_LIVED_LINKS.test(path) || temporaryFolders.some((folder) => folder && isWithin(folder, path));
}

/** A file's real path often holds a version, which the next upgrade removes. A link to it is moved along instead. */
function lastingPath(file: string, links: readonly string[]): string {
  const real = realpathSync(file);
  const leadsThere = (path: string): boolean => existsSync(path) && realpathSync(path) === real;
  const candidates = [real.replace(HOMEBREW_VERSION, '/opt/$1/'), ...links, file];
  return candidates.find((path) => path !== real && !isShortLived(path) && leadsThere(path)) ?? real;
}

function commandThrough(linkFolders: readonly string[]): Command {
  const linksNamed = (name: string): string[] => linkFolders.map((folder) => join(folder, name));
  const program = lastingPath(process.execPath, linksNamed(basename(process.execPath)));
  const [, script = ''] = process.argv;
  // The standalone executable has its script inside.
  if (script.startsWith('/$bunfs/')) return [program];
  // Run from source, Node needs the options that load tsx.
  const options = script.endsWith('.ts') ? process.execArgv : [];
  return [program, ...options, lastingPath(script, linksNamed('thunderbolt'))];
}

/** How to start this very program, whatever is on PATH. After an upgrade, the command starts the new version. */
export function selfCommand(): Command {
  return commandThrough([]);
}

/** How a service file should start this program: also through links on PATH, if they lead to it today. */
export function lastingSelfCommand(): Command {
  return commandThrough((process.env.PATH ?? '').split(delimiter).filter(isAbsolute));
}
