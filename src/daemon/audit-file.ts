import { appendFileSync, closeSync, existsSync, fstatSync, openSync, readSync, renameSync, statSync } from 'node:fs';
import { errorCode, errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { printable } from '../base/text.ts';
import { makePrivateFolder, stateError } from '../state/files.ts';
import { withLock } from '../state/lock.ts';
import { stateFolder, statePath } from '../state/paths.ts';

export interface AuditEntry {
  event: 'started' | 'stopped' | 'connected' | 'disconnected' | 'refused' | 'allowed' | 'revoked' | 'tool' | 'kept';
  bridge?: string;
  session?: number;
  nodeId?: string | undefined;
  label?: string | undefined;
  tool?: string;
  /** The id of a kept turn. */
  turn?: string;
  reason?: string;
}

export type AuditRecord = AuditEntry & { time: string };

/** Generation 0 is the file being written. */
export const auditPath = (generation = 0): string =>
  statePath('audit', generation ? `audit.${generation}.jsonl` : 'audit.jsonl');
/** The generations of the rotated files. */
export const olderFirst = (): number[] =>
  Array.from({ length: limits.audit.files - 1 }, (_, index) => limits.audit.files - 1 - index);
const isFull = (): boolean => (statSync(auditPath(), { throwIfNoEntry: false })?.size ?? 0) >= limits.audit.fileSize;

function appendLines(text: string): void {
  const descriptor = openSync(auditPath(), 'a+', 0o600);
  try {
    const last = Buffer.from('\n');
    readSync(descriptor, last, 0, 1, Math.max(0, fstatSync(descriptor).size - 1));
    // A crash or a full disk may have left half a line.
    appendFileSync(descriptor, last.toString() === '\n' ? text : `\n${text}`);
  } finally {
    closeSync(descriptor);
  }
}

function rotate(): void {
  // Another bridge may have got to the lock first.
  if (!isFull()) return;
  for (const generation of olderFirst()) {
    if (existsSync(auditPath(generation - 1))) renameSync(auditPath(generation - 1), auditPath(generation));
  }
}

/** Appends to the log that all bridges share. Entries wait a moment, so that no call waits for the disk. */
export class AuditWriter {
  private waiting: [at: number, entry: AuditEntry][] = [];
  private hasFailed = false;

  constructor(private readonly onProblem: (problem: string) => void) {}

  add(entry: AuditEntry): void {
    if (this.waiting.push([Date.now(), entry]) === 1) setTimeout(() => this.flush(), limits.audit.delay).unref();
  }

  async flush(): Promise<void> {
    const lines = this.waiting
      .splice(0)
      .map(([at, entry]) => `${printable(JSON.stringify({ time: new Date(at), ...entry }))}\n`);
    if (lines.length === 0) return;
    try {
      // Making a missing state folder would get in the way of whoever is putting another in its place.
      if (existsSync(stateFolder())) makePrivateFolder(statePath('audit'));
      appendLines(lines.join(''));
      if (isFull()) await withLock('audit', rotate);
      this.hasFailed = false;
    } catch (error) {
      if (!this.hasFailed) {
        this.onProblem(
          `The audit log is incomplete. ${errorMessage(errorCode(error) ? stateError('write', auditPath(), error) : error)}`,
        );
      }
      this.hasFailed = true;
    }
  }
}
