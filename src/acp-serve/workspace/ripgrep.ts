import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { truncate } from '../../base/text.ts';
import { formatDuration } from '../../base/units.ts';
import { limits } from '../limits.ts';
import { fileError, requireOrdinary } from './files.ts';
import { peek } from './real-path.ts';
import type { Place, Workspace } from './workspace.ts';

export interface Search {
  place: Place;
  args: readonly string[];
  separator: string;
  signal: AbortSignal;
  /** Returns false when it has enough. */
  onRecord(record: string): boolean;
}

const SKIPPED = ['.git', 'node_modules', '*\n*'];
const ALWAYS = [
  '--no-config',
  '--no-follow',
  '--no-messages',
  '--hidden',
  '--path-separator=/',
  ...SKIPPED.map((name) => `--glob=!${name}`),
];

function isInRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (dirname(folder) !== folder && isInRepository(dirname(folder)));
}

/** Runs ripgrep on a checked place. The paths in its records are relative to the workspace, after a leading `./`. */
export async function ripgrep(
  workspace: Workspace,
  { place, args, separator, signal, onRecord }: Search,
): Promise<void> {
  const stats = peek(place.real);
  if (!stats) throw fileError(place, 'ENOENT');
  if (!stats.isDirectory()) requireOrdinary(place, stats);
  const { rgPath } = await import('@vscode/ripgrep');
  const ignoreFiles = isInRepository(workspace.root) ? [] : ['--no-require-git'];
  const child = spawn(
    rgPath,
    [...ALWAYS, ...ignoreFiles, ...args, '--', place.name === '.' ? './' : `./${place.name}`],
    {
      cwd: workspace.root,
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: limits.search.time,
      signal,
    },
  );
  let [unfinished, complaint, wantsMore] = ['', '', true];
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = truncate(complaint + text, 1000);
  });
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    const records = (unfinished + text).split(separator);
    unfinished = records.pop() ?? '';
    wantsMore &&= records.every(onRecord);
    if (!wantsMore) child.kill();
  });
  const [code] = await once(child, 'close');
  if (code === null && wantsMore) {
    throw new UserError(`The search took over ${formatDuration(limits.search.time)}.`, 'Narrow it with path.');
  }
  if (code === 2 && complaint && !complaint.includes('No files were searched')) {
    throw new UserError(complaint.trim(), '\nThe pattern is a Rust regular expression.');
  }
}
