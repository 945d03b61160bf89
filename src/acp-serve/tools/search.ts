import { isAbsolute, posix, relative } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { limits } from '../limits.ts';
import { ripgrep } from '../workspace/ripgrep.ts';
import type { Place, Workspace } from '../workspace/workspace.ts';
import { holdsSecrets } from './guards.ts';
import { defineTool, pathArgument, type ToolResult } from './tool.ts';

const patternArgument = z
  .string()
  .min(1)
  .max(limits.search.pattern)
  .regex(/^[^\0]*$/);
const SKIPS = 'Skips what .gitignore names, files that may hold secrets, and node_modules unless path is in it.';

/**
 * Globs are applied here and not by ripgrep, where one would override .gitignore. A glob without a slash matches
 * names at any depth; one with a slash matches from the searched folder or from the workspace.
 */
function globMatcher(glob: string, { root }: Workspace, within: Place): (name: string) => boolean {
  const pattern = (isAbsolute(glob) ? relative(root, glob) : glob).normalize();
  if (pattern.split('/').includes('..')) {
    throw new UserError('That glob leads outside the folder.', 'Name the folder in path.');
  }
  // The glob becomes a regular expression, whose time grows as a power of its wildcards.
  if ((pattern.match(/\*+/g)?.length ?? 0) > limits.search.wildcards) {
    throw new UserError(
      'That glob has too many wildcards.',
      `Use up to ${limits.search.wildcards}, as in **/*.{js,ts}.`,
    );
  }
  const matches = picomatch(pattern.replace(/(?<!\\)[()|+]/g, '\\$&') || '**', { dot: true, noextglob: true });
  if (!pattern.includes('/')) return (name) => matches(posix.basename(name).normalize());
  const start = within.name === '.' ? 0 : within.name.length + 1;
  const either = (name: string): boolean[] => [matches(name.slice(start)), matches(name)];
  return (name) =>
    pattern.startsWith('!') ? !either(name.normalize()).includes(false) : either(name.normalize()).includes(true);
}

/** Lets ripgrep skip files that a simple glob rules out anyway. A file type, unlike a glob, honours .gitignore. */
function asFileType(glob: string | undefined): string[] {
  const [, name] = /^(?:\*\*\/)?(\*?[\w.-]*(?:\{[\w.,-]+\})?)$/.exec(glob ?? '') ?? [];
  return name ? [`--type-add=wanted:${name}`, '--type=wanted'] : [];
}

/** Whatever ripgrep reports goes through the same gate as a path that the model names. */
function isSearchable(name: string, workspace: Workspace): boolean {
  try {
    return !holdsSecrets(workspace.locate(name, 'read'));
  } catch {
    return false;
  }
}

function locateSearch(path: string, workspace: Workspace): Place {
  const place = workspace.locate(path, 'read');
  if (!holdsSecrets(place)) return place;
  throw new UserError(`${place.name} may hold secrets, and is left out of searches.`, 'read asks the user for it.');
}

/** Collects lines up to a count and to the output limit. */
class Findings {
  private readonly rows: { name: string; text: string }[] = [];
  private size = 0;
  private isCut = false;

  constructor(private readonly most: number) {}

  /** False when there was no room. */
  add(name: string, text: string): boolean {
    this.size += text.length + 1;
    this.isCut = this.rows.length === this.most || this.size > limits.output.size;
    if (!this.isCut) this.rows.push({ name, text });
    return !this.isCut;
  }

  result(narrowWith: string): ToolResult {
    const lines = this.rows.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name)).map(({ text }) => text);
    if (this.isCut) lines.push(`[There are more than these ${lines.length}. Narrow the search with ${narrowWith}.]`);
    return { text: lines.join('\n') || 'No matches.' };
  }
}

export const glob = defineTool({
  name: 'glob',
  kind: 'search',
  description: `Finds files by a glob such as *.md or src/**/*.{ts,tsx}. ${SKIPS}`,
  input: z.object({ pattern: patternArgument, path: pathArgument.optional() }),
  title: ({ pattern, path }) => `Find ${pattern}${path ? ` in ${path}` : ''}`,
  paths: ({ path }) => [path],
  async run({ pattern, path = '.' }, { workspace, signal }) {
    const place = locateSearch(path, workspace);
    const matches = globMatcher(pattern, workspace, place);
    const findings = new Findings(limits.output.paths);
    const onRecord = (record: string): boolean => {
      const name = record.slice('./'.length);
      return !matches(name) || !isSearchable(record, workspace) || findings.add(name, name);
    };
    await ripgrep(workspace, {
      place,
      args: ['--files', '--null', ...asFileType(pattern)],
      separator: '\0',
      signal,
      onRecord,
    });
    return findings.result('a longer pattern or a path');
  },
});

const GREP_FORMAT = ['--null', '--line-number', '--with-filename', '--no-heading', '--crlf', '--max-columns-preview'];

export const grep = defineTool({
  name: 'grep',
  kind: 'search',
  description: `Finds lines by a regular expression; start it with (?i) to ignore case. ${SKIPS}`,
  input: z.object({
    pattern: patternArgument,
    path: pathArgument.optional(),
    glob: z.string().max(limits.search.pattern).optional().describe('Only files that match, such as *.ts'),
  }),
  title: ({ pattern, path }) => `Search for ${pattern}${path ? ` in ${path}` : ''}`,
  paths: ({ path }) => [path],
  async run({ pattern, path = '.', glob }, { workspace, signal }) {
    const place = locateSearch(path, workspace);
    const matches = globMatcher(glob ?? '', workspace, place);
    const findings = new Findings(limits.output.matches);
    let file = { record: '', name: '', isWanted: false };
    const onRecord = (line: string): boolean => {
      const end = line.indexOf('\0');
      if (end < 0) {
        return (
          !line.startsWith(`./${place.name}: binary file`) ||
          findings.add(place.name, `${place.name} matches, but is binary.`)
        );
      }
      const record = line.slice(0, end);
      const name = record.slice('./'.length);
      if (record !== file.record) file = { record, name, isWanted: matches(name) && isSearchable(record, workspace) };
      return !file.isWanted || findings.add(name, `${name}:${line.slice(end + 1).trimEnd()}`);
    };
    const args = [
      ...GREP_FORMAT,
      `--max-columns=${limits.output.matchWidth}`,
      ...asFileType(glob),
      `--regexp=${pattern}`,
    ];
    await ripgrep(workspace, { place, args, separator: '\n', signal, onRecord });
    return findings.result('a longer pattern, a path or a glob');
  },
});
