import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, readlinkSync, renameSync, rmdirSync, symlinkSync, unlinkSync } from 'node:fs';
import { posix } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { Journal } from '../../state/journal.ts';
import { withLock } from '../../state/lock.ts';
import { limits } from '../limits.ts';
import { atPlace, readFile, writeFile } from './files.ts';
import { peek } from './real-path.ts';
import type { Place, Workspace } from './workspace.ts';

/** What stood at a path, in enough detail to put it back. A file too large to keep has no `data`. */
type Saved =
  | { kind: 'nothing' }
  | { kind: 'folder'; mode: number }
  | { kind: 'link'; target: string }
  | { kind: 'file'; mode: number; data?: string };

/** One line of the undo journal. `after` is the fingerprint that the step left at `name`. */
type Step = { version: 1; name: string; after: string } & ({ before: Saved } | { movedFrom: string });

const NOTHING = 'nothing';
const FOLDER = 'folder';

export const digest = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('base64');

/** A short text that changes whenever the file, folder or link at the place does. */
export function fingerprint(place: Place): string {
  const stats = peek(place.real);
  if (!stats || stats.isDirectory()) return stats ? FOLDER : NOTHING;
  if (stats.isSymbolicLink()) return `link ${atPlace(place, (path) => readlinkSync(path))}`;
  return stats.size > limits.file.size ? `large ${stats.size} ${stats.mtimeMs}` : digest(readFile(place));
}

function save(place: Place): Saved {
  const stats = peek(place.real);
  if (!stats) return { kind: 'nothing' };
  if (stats.isDirectory()) return { kind: 'folder', mode: stats.mode };
  if (stats.isSymbolicLink()) return { kind: 'link', target: atPlace(place, (path) => readlinkSync(path)) };
  return {
    kind: 'file',
    mode: stats.mode,
    data: stats.size > limits.file.size ? undefined : readFile(place).toString('base64'),
  };
}

const removeEntry = (place: Place): void =>
  atPlace(place, (path) => (lstatSync(path).isDirectory() ? rmdirSync : unlinkSync)(path));
const renameEntry = (from: Place, to: Place): void =>
  atPlace(from, (source) => atPlace(to, (target) => renameSync(source, target)));

/** Makes every change to the workspace, and first notes how to take it back. */
export class Changes {
  private readonly journal: Journal<Step>;
  private isNewTurn = true;

  constructor(
    private readonly workspace: Workspace,
    journalPath: string,
  ) {
    this.journal = new Journal(journalPath);
  }

  /** Runs a check and its change while no agent of this user, in any process, makes another. */
  exclusively<T>(work: () => T): Promise<T> {
    return withLock('workspace', work);
  }

  /** The previous turn's changes stay undoable until the new turn makes a change of its own. */
  beginTurn(): void {
    this.isNewTurn = true;
  }

  write(place: Place, bytes: Buffer): void {
    this.makeParents(place);
    this.recordAndApply({ version: 1, name: place.name, before: save(place), after: digest(bytes) }, () =>
      writeFile(place, bytes),
    );
  }

  remove(place: Place): void {
    this.recordAndApply({ version: 1, name: place.name, before: save(place), after: NOTHING }, () =>
      removeEntry(place),
    );
  }

  move(from: Place, to: Place): void {
    this.makeParents(to);
    this.recordAndApply({ version: 1, name: to.name, movedFrom: from.name, after: fingerprint(from) }, () =>
      renameEntry(from, to),
    );
  }

  /** Takes back the last turn that changed anything, path by path, leaving whatever has changed since. */
  undo(): { restored: string[]; left: string[] } {
    const [restored, left] = [new Set<string>(), new Set<string>()];
    const unfinished: Step[] = [];
    for (const step of this.journal.read().reverse()) {
      const names = 'movedFrom' in step ? [step.movedFrom, step.name] : [step.name];
      const wasUndone = !names.some((name) => left.has(name)) && this.revert(step);
      if (!wasUndone) unfinished.unshift(step);
      for (const name of names) (wasUndone ? restored : left).add(name);
    }
    // Steps that were not undone stay in the journal. One may hold the only copy of a file, and may succeed later.
    if (restored.size > 0) {
      this.journal.truncate();
      for (const step of unfinished) this.journal.append(step);
    }
    return { restored: [...restored].filter((name) => !left.has(name)).sort(), left: [...left].sort() };
  }

  /** Flushes the undo journal to the disk, since it may hold the only copy of a deleted file. */
  close(): void {
    this.journal.sync();
  }

  private recordAndApply(step: Step, change: () => void): void {
    const sizeBefore = this.journal.append(step);
    try {
      change();
    } catch (error) {
      this.journal.truncate(sizeBefore);
      throw error;
    }
    // The previous turn's steps are dropped only now, so that a change that fails leaves them undoable.
    if (this.isNewTurn && sizeBefore > 0) {
      this.journal.truncate();
      this.journal.append(step);
    }
    this.isNewTurn = false;
  }

  private makeParents({ name }: Place): void {
    const parent = this.workspace.locate(posix.dirname(name), 'write');
    if (peek(parent.real)) return;
    this.makeParents(parent);
    this.recordAndApply({ version: 1, name: parent.name, before: { kind: 'nothing' }, after: FOLDER }, () =>
      atPlace(parent, mkdirSync),
    );
  }

  private revert(step: Step): boolean {
    try {
      const place = this.workspace.locate(step.name, 'rearrange');
      if (fingerprint(place) !== step.after) return false;
      if ('before' in step) return restore(place, step.before);
      const origin = this.workspace.locate(step.movedFrom, 'rearrange');
      if (peek(origin.real)) return false;
      renameEntry(place, origin);
      return true;
    } catch (error) {
      if (error instanceof UserError) return false;
      throw error;
    }
  }
}

function restore(place: Place, before: Saved): boolean {
  if (before.kind === 'nothing') removeEntry(place);
  else if (before.kind === 'folder') atPlace(place, (path) => mkdirSync(path, { mode: before.mode }));
  else if (before.kind === 'link') atPlace(place, (path) => symlinkSync(before.target, path));
  else if (before.data === undefined) return false;
  else writeFile(place, Buffer.from(before.data, 'base64'), before.mode);
  return true;
}
