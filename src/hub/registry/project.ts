import { createHash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { isWithin } from '../../base/paths.ts';
import { formatSize } from '../../base/units.ts';
import { decodeText } from '../../base/utf8.ts';
import { MANIFESTS } from '../../child/sandbox/named-paths.ts';
import { realHome } from '../../child/sandbox/system.ts';
import { readIfPresent } from '../../state/files.ts';
import { readJson, writeJson } from '../../state/json-file.ts';
import { withLock } from '../../state/lock.ts';
import { statePath } from '../../state/paths.ts';
import { limits } from '../limits.ts';
import type { Candidate } from './editor-config.ts';
import { type Entry, nameKey } from './entry.ts';

/** What the user may set on a project's server. The project itself can set none of it but a prefix and denials. */
export type Overrides = Pick<
  Entry,
  'prefix' | 'allow' | 'ask' | 'deny' | 'timeout' | 'allowPaths' | 'readPaths' | 'network' | 'disabled'
>;

export interface Project {
  directory: string;
  candidates: Candidate[];
  /** The config files, and the scripts that they name. */
  files: string[];
  digest: string;
}

interface Trusted {
  digest: string;
  overrides: Record<string, Overrides>;
}

const CONFIG_FILES = ['.mcp.json', '.agents/mcp_config.json'];
const SCRIPT_ENDINGS = ['', '.js', '/index.js', '.py', '/__main__.py'];

const trustPath = (): string => statePath('mcp', 'projects.json');

function readTrusted(): Record<string, Trusted> {
  return readJson(trustPath(), { projects: {} }, 'Delete it, and run `thunderbolt trust` in each project again.')
    .projects;
}

/** Whether the path is a regular file; throws if it is too large. A project could link to an endless device. */
function isFileUpTo(path: string, limit: number): boolean {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (stats?.isFile() && stats.size > limit) {
    throw new UserError(`${path} is over ${formatSize(limit)}.`, 'It cannot be checked for changes.');
  }
  return stats?.isFile() ?? false;
}

/** The project's files that the command may run, so that a change to one ends the trust. */
function namedFiles({ command, args = [], env = {}, directory: own }: Entry, directory: string): string[] {
  const texts = [command ?? '', ...args, ...Object.values(env)];
  // A path can also be one word of a shell script, or follow an option's "=".
  const words = [...texts, ...texts.flatMap((text) => text.split(/[\s"'=;&|()]+/)), ...MANIFESTS].filter(Boolean);
  const modules = words.filter((word) => /^\w[\w.]*$/.test(word)).map((word) => word.replaceAll('.', '/'));
  const paths = [...words, ...modules, ...modules.map((module) => `src/${module}`)].flatMap((word) =>
    SCRIPT_ENDINGS.map((ending) => resolve(own ?? directory, word + ending)),
  );
  return paths.filter((path) => isWithin(directory, path) && isFileUpTo(path, limits.trustedFile));
}

/** The MCP config of a directory as it is now, trusted or not. */
export async function readProject(launchDirectory: string): Promise<Project | undefined> {
  const directory = realpathSync(launchDirectory);
  const paths = CONFIG_FILES.map((name) => join(directory, name)).filter((path) => isFileUpTo(path, limits.configFile));
  if (paths.length === 0) return undefined;
  if (isWithin(directory, realHome())) {
    throw new UserError(
      `${paths[0]} would give its servers your whole home.`,
      'Use `thunderbolt mcp import` on it instead.',
    );
  }
  const { readEditorConfig } = await import('./editor-config.ts');
  const hash = createHash('sha256');
  const include = (path: string, content: string | Buffer): void =>
    void hash.update(`${path}\0${content.length}\0`).update(content);
  const candidates = paths.flatMap((path) => {
    const text = decodeText(readIfPresent(path) ?? Buffer.alloc(0), path);
    include(path, text);
    return readEditorConfig(text, path, directory);
  });
  const usable = candidates.filter(({ problems }) => problems.length === 0);
  const scripts = [...new Set(usable.flatMap(({ entry }) => namedFiles(entry, directory)))];
  for (const path of scripts) include(path, readFileSync(path));
  return { directory, candidates, files: [...paths, ...scripts], digest: hash.digest('hex') };
}

/** The user's settings for the project's servers, or `undefined` unless they trust the project as it is now. */
export function trustedOverrides({ directory, digest }: Project): Trusted['overrides'] | undefined {
  const trusted = readTrusted()[directory];
  return trusted?.digest === digest ? trusted.overrides : undefined;
}

function updateTrusted(
  directory: string,
  change: (trusted: Trusted | undefined) => Trusted | undefined,
): Promise<void> {
  return withLock('registry', () => {
    const projects = readTrusted();
    return writeJson(trustPath(), { projects: { ...projects, [directory]: change(projects[directory]) } });
  });
}

/** The user's settings for the project's servers. They are kept when a change to the project ends its trust. */
export function storedOverrides(directory: string): Trusted['overrides'] {
  return readTrusted()[directory]?.overrides ?? {};
}

export function trustProject({ directory, digest }: Project): Promise<void> {
  return updateTrusted(directory, (trusted) => ({ digest, overrides: trusted?.overrides ?? {} }));
}

export function distrustProject(directory: string): Promise<void> {
  return updateTrusted(realpathSync(directory), () => undefined);
}

export function overrideProjectServer(directory: string, name: string, overrides: Overrides): Promise<void> {
  return updateTrusted(
    directory,
    (trusted) => trusted && { ...trusted, overrides: { ...trusted.overrides, [nameKey(name)]: overrides } },
  );
}
