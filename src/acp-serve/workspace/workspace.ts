import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { isWithin } from '../../base/paths.ts';
import { defaultStateFolder, stateFolder } from '../../state/paths.ts';
import { peek, type TracedPath, trace } from './real-path.ts';
import { isGitPath, isSecretPath } from './sensitive.ts';

/** A path that has been checked. The file system can change, so locate it again after any wait. */
export interface Place {
  real: string;
  /** Relative to the workspace, for people and the model. */
  name: string;
  hasSecretName: boolean;
}

/**
 * What a tool means to do. `rearrange` creates, moves or removes the entry itself, so a link at the end of the path is
 * not followed.
 */
export type Intent = 'read' | 'write' | 'rearrange';

/** `isWithin`, ignoring case as some file systems do. On the others, this only refuses a few more paths. */
const covers = (folder: string, path: string): boolean => isWithin(folder.toLowerCase(), path.toLowerCase());

/** Whether acting on the path reaches the folder. Moving or removing a parent takes the folder along. */
function affects(path: string, intent: Intent, folder: string): boolean {
  if (covers(folder, path)) return true;
  return intent === 'rearrange' && covers(path, folder);
}

/** The folder and each link on the way to it, since replacing such a link would replace the folder. */
function withLinksOnTheWay(path: string): string[] {
  const traced = trace(path, true);
  return traced ? [traced.real, ...traced.links] : [path];
}

/** The one gate between a path that the model names and the file system. */
export class Workspace {
  readonly root: string;
  private readonly stateFolders = [stateFolder(), defaultStateFolder()].flatMap(withLinksOnTheWay);

  constructor(directory: string) {
    this.root = realpathSync.native(directory);
  }

  locate(path: string, intent: Intent): Place {
    const refuse = (why: string, remedy: string): never => {
      throw new UserError(`${JSON.stringify(path)} ${why}.`, remedy);
    };
    const traced = this.traceWithin(path, intent);
    if (!traced) return refuse('is outside the workspace, or leads there', 'Only files within it can be used.');
    const { real } = traced;
    if (intent === 'rearrange' && real === this.root) refuse('is the workspace itself', 'Name something in it.');
    if (this.stateFolders.some((folder) => affects(real, intent, folder))) {
      refuse("is or holds Thunderbolt's state folder", 'That is out of reach.');
    }
    // A rule about names applies to the links that lead to a file as well as to the file.
    const names = [real, ...traced.links.filter((link) => isWithin(this.root, link))];
    if (this.changesGit(real, names, intent)) {
      refuse('is part of .git, whose hooks and config run commands', 'Ask the user to make that change.');
    }
    const hasSecretName = [...names, ...this.envLinksTo(real)].some((name) => isSecretPath(relative(this.root, name)));
    return { real, name: relative(this.root, real).split(sep).join('/') || '.', hasSecretName };
  }

  /** `undefined` where `locate` would refuse. */
  tryLocate(path: string, intent: Intent): Place | undefined {
    try {
      return this.locate(path, intent);
    } catch (error) {
      if (error instanceof UserError) return undefined;
      throw error;
    }
  }

  /** Where the path leads, or `undefined` unless that is inside the workspace. */
  private traceWithin(path: string, intent: Intent): TracedPath | undefined {
    if (path.includes('\0')) return undefined;
    // The model means the home by `~`, not a folder of that name.
    if (/^~(?:$|[\\/])/.test(path)) return undefined;
    const traced = trace(resolve(this.root, path), intent !== 'rearrange');
    if (!traced) return undefined;
    return isWithin(this.root, traced.real) ? traced : undefined;
  }

  private changesGit(real: string, names: readonly string[], intent: Intent): boolean {
    if (intent === 'read') return false;
    if (names.some(isGitPath)) return true;
    if (this.isInBareRepository(real)) return true;
    return this.gitFolders().some((folder) => affects(real, intent, folder));
  }

  /**
   * Git takes any folder that holds HEAD and objects for a repository, and obeys its config. A file named HEAD counts
   * wherever it is, because writing one could turn its folder into a repository.
   */
  private isInBareRepository(path: string): boolean {
    if (basename(path) === 'HEAD' || (process.platform !== 'linux' && /^head$/i.test(basename(path)))) return true;
    const folder = dirname(path);
    if (!isWithin(this.root, folder) || folder === path) return false;
    return Boolean(peek(join(folder, 'HEAD')) && peek(join(folder, 'objects'))) || this.isInBareRepository(folder);
  }

  /** The workspace's `.env`, if it is a link to this file. The file then holds secrets, whatever its own name. */
  private envLinksTo(real: string): string[] {
    const link = join(this.root, '.env');
    return peek(link)?.isSymbolicLink() && trace(link, true)?.real === real ? [link] : [];
  }

  /** `.git` can be a link or a pointer file, and its hooks and config can be links, to places under other names. */
  private gitFolders(): string[] {
    const dotGit = join(this.root, '.git');
    const pointer = peek(dotGit)?.isFile() ? /^gitdir: (.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1] : undefined;
    const folder = pointer ? resolve(this.root, pointer.trim()) : dotGit;
    const parts = [folder, join(folder, 'hooks'), join(folder, 'config')];
    return parts.flatMap(withLinksOnTheWay).filter((path) => isWithin(this.root, path));
  }
}
