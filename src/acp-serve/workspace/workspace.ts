import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { isWithin } from '../../base/paths.ts';
import { defaultStateFolder, stateFolder } from '../../state/paths.ts';
import { peek, trace } from './real-path.ts';
import { isGitPath, isSecretPath } from './sensitive.ts';

/** A path that has been checked. It holds only for the moment, so check again after any wait. */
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

/** Case is ignored, as some file systems do; elsewhere that only refuses a little more. */
const covers = (folder: string, path: string): boolean => isWithin(folder.toLowerCase(), path.toLowerCase());

/** The folder and each link on the way to it, since replacing such a link would replace the folder. */
function withRoute(path: string): string[] {
  const route = trace(path, true);
  return route ? [route.real, ...route.links] : [path];
}

/** The one gate between a path that the model names and the file system. */
export class Workspace {
  readonly root: string;
  private readonly stateFolders = [stateFolder(), defaultStateFolder()].flatMap(withRoute);

  constructor(directory: string) {
    this.root = realpathSync.native(directory);
  }

  locate(path: string, intent: Intent): Place {
    const refuse = (why: string, remedy: string): never => {
      throw new UserError(`${JSON.stringify(path)} ${why}.`, remedy);
    };
    const asked = resolve(this.root, path);
    const route = path.includes('\0') || /^~(?:$|[\\/])/.test(path) ? undefined : trace(asked, intent !== 'rearrange');
    if (!route || !isWithin(this.root, route.real)) {
      return refuse('is outside the workspace, or leads there', 'Only files within it can be used.');
    }
    const { real } = route;
    if (intent === 'rearrange' && real === this.root) refuse('is the workspace itself', 'Name something in it.');
    const touches = (folder: string): boolean =>
      covers(folder, real) || (intent === 'rearrange' && covers(real, folder));
    if (this.stateFolders.some(touches)) refuse("is or holds Thunderbolt's state folder", 'That is out of reach.');
    const ways = [real, ...route.links.filter((link) => isWithin(this.root, link))];
    if (
      intent !== 'read' &&
      (ways.some(isGitPath) || this.isInBareRepository(real) || this.gitFolders().some(touches))
    ) {
      refuse('is part of .git, whose hooks and config run commands', 'Ask the user to make that change.');
    }
    const hasSecretName = [...ways, ...this.linksTo(real)].some((way) => isSecretPath(relative(this.root, way)));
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

  /** Git takes any folder with HEAD and objects in it for a repository, and obeys its config. So no HEAD is made either. */
  private isInBareRepository(path: string): boolean {
    if (basename(path) === 'HEAD' || (process.platform !== 'linux' && /^head$/i.test(basename(path)))) return true;
    const folder = dirname(path);
    if (!isWithin(this.root, folder) || folder === path) return false;
    return Boolean(peek(join(folder, 'HEAD')) && peek(join(folder, 'objects'))) || this.isInBareRepository(folder);
  }

  /** `.env` is often a link to a file under another name. */
  private linksTo(real: string): string[] {
    const link = join(this.root, '.env');
    return peek(link)?.isSymbolicLink() && trace(link, true)?.real === real ? [link] : [];
  }

  /** `.git` can be a link or a pointer file, and its hooks and config can be links, to places under other names. */
  private gitFolders(): string[] {
    const dotGit = join(this.root, '.git');
    const pointer = peek(dotGit)?.isFile() ? /^gitdir: (.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1] : undefined;
    const folder = pointer ? resolve(this.root, pointer.trim()) : dotGit;
    const parts = [folder, join(folder, 'hooks'), join(folder, 'config')];
    return parts.flatMap(withRoute).filter((path) => isWithin(this.root, path));
  }
}
