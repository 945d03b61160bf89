import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { isWithin, realPath } from '../../base/paths.ts';
import { defaultStateFolder, stateFolder } from '../../state/paths.ts';
import { NEVER_SHARED, realHome, SYSTEM_FOLDERS, SYSTEM_SETTINGS } from './system.ts';

/** What a sandbox sees of the host's files, beside the system's folders. */
export interface View {
  writable: readonly string[];
  readable: readonly string[];
  links: ReadonlyMap<string, string>;
}

type Mount = { path: string; args: string[] };

const mount = (kind: string, path: string): Mount => ({
  path,
  args: kind === '--tmpfs' ? [kind, path] : [kind, path, path],
});

/** Throws unless the path can be shown to a sandbox. */
export function requireGrantable(path: string): void {
  const refuse = (why: string, remedy: string): never => {
    throw new UserError(`The sandbox cannot be given ${path}: ${why}.`, remedy);
  };
  if (!existsSync(path)) refuse('it does not exist', 'Create it, or take the grant away.');
  // A sandbox that can write to the link's folder could point the link, and so the grant, anywhere.
  if (realpathSync(path) !== path) refuse('it leads through a link', `Grant ${realpathSync(path)} instead.`);
  if (path === '/' || [...NEVER_SHARED, ...stateFolders()].some((folder) => isWithin(folder, path))) {
    refuse('that is never shared', 'Name the folders that the command needs.');
  }
}

/** Paths as the user typed them, ready to be granted. */
export function grantedPaths(texts: readonly string[] = []): string[] {
  const paths = texts.map(realPath);
  paths.forEach(requireGrantable);
  return paths;
}

function stateFolders(): string[] {
  return [...new Set([stateFolder(), defaultStateFolder()].filter(existsSync).map((path) => realpathSync(path)))];
}

/**
 * Makes a mount point of each folder between a writable grant and the state folder. Mount points cannot be renamed,
 * so the command cannot move the state folder aside and put one of its own there.
 */
function mountParents(folder: string, writable: readonly string[]): Mount[] {
  const parent = dirname(folder);
  if (!writable.some((grant) => grant !== parent && isWithin(grant, parent))) return [];
  return [mount('--bind', parent), ...mountParents(parent, writable)];
}

/** bubblewrap's arguments for the file system. Whatever is not named here does not exist inside. */
export function mountArguments({ writable, readable, links }: View): string[] {
  const shown = [...SYSTEM_FOLDERS, ...writable, ...readable];

  if (realpathSync(stateFolder()) !== stateFolder() && writable.some((grant) => isWithin(grant, stateFolder()))) {
    throw new UserError(
      'A writable path holds the link to the state folder.',
      'Grant less, or set THUNDERBOLT_HOME to its real path.',
    );
  }
  const home = realHome();
  // A grant of a folder above the home, such as /home, does not include the home: an empty folder is put over it.
  const hidesHome = home !== '/' && shown.some((folder) => isWithin(folder, home)) && !shown.includes(home);
  // A path inside the hidden home cannot be seen through a folder that is shown from above the home.
  const isBehindHiddenHome = (folder: string, path: string): boolean =>
    hidesHome && isWithin(folder, home) && isWithin(home, path);
  const isVisible = (path: string): boolean =>
    shown.some((folder) => isWithin(folder, path) && !isBehindHiddenHome(folder, path));
  const hiddenState = stateFolders().filter(isVisible);
  const mounts = [
    mount('--tmpfs', '/tmp'),
    ...[...SYSTEM_FOLDERS, ...SYSTEM_SETTINGS].map((path) => mount('--ro-bind-try', path)),
    ...(hidesHome ? [mount('--tmpfs', home)] : []),
    ...readable.map((path) => mount('--ro-bind', path)),
    ...writable.map((path) => mount('--bind', path)),
    ...hiddenState.flatMap((folder) =>
      mountParents(
        folder,
        writable.filter((grant) => !isBehindHiddenHome(grant, folder)),
      ),
    ),
  ];
  return [
    // A mount hides those beneath it that came earlier, so the outer ones go first.
    ...mounts.sort((a, b) => a.path.length - b.path.length).flatMap(({ args }) => args),
    ...[...links].flatMap(([path, target]) => (isVisible(path) ? [] : ['--symlink', target, path])),
    ...hiddenState.flatMap((folder) => ['--tmpfs', folder, '--remount-ro', folder]),
  ];
}
