import { type FileHandle, open, stat } from 'node:fs/promises';
import { errorCode } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import { stateError } from '../state/files.ts';
import { type AuditRecord, auditPath, olderFirst } from './audit-file.ts';

export interface AuditQuery {
  /** How many of the stored records to start with, counted from the newest. */
  last?: number | undefined;
  /** Leaves out what happened before this time. */
  since?: number | undefined;
  follow?: boolean | undefined;
}

/** Gives the line's record, or none if the line is torn or not asked for. */
type LineParser = (line: string) => AuditRecord[];

const LINE_FEED = 0x0a;

function openIfPresent(path: string): Promise<FileHandle | undefined> {
  return open(path).catch((error) =>
    errorCode(error) === 'ENOENT' ? undefined : Promise.reject(stateError('read', path, error)),
  );
}

function parseRecord(line: string, since: number | undefined): AuditRecord[] {
  try {
    const record = JSON.parse(line);
    const isRecord = typeof record.time === 'string' && typeof record.event === 'string';
    return isRecord && (since === undefined || Date.parse(record.time) >= since) ? [record] : [];
  } catch {
    return [];
  }
}

/** Reads from the byte `start` to the end of the file, and on for as long as `waitForMore` says so. */
async function* readForwards(
  file: FileHandle,
  start: number,
  parse: LineParser,
  waitForMore: () => Promise<boolean>,
): AsyncGenerator<AuditRecord[]> {
  const decoder = new TextDecoder();
  const buffer = Buffer.allocUnsafe(limits.audit.readSize);
  let position = start;
  let unfinished = '';
  for (let isLastPass = false; ; ) {
    const { bytesRead } = await file.read(buffer, 0, buffer.length, position);
    position += bytesRead;
    const lines = (unfinished + decoder.decode(buffer.subarray(0, bytesRead), { stream: true })).split('\n');
    unfinished = lines.pop() ?? '';
    yield lines.flatMap(parse);
    if (bytesRead > 0) continue;
    if (isLastPass) return file.close();
    isLastPass = !(await waitForMore());
  }
}

/**
 * The file's last records, oldest first, and the byte after its last whole line.
 * Rotation keeps a file small enough to read at once; parsing is what takes time, and it stops at `count`.
 */
async function readLast(
  file: FileHandle,
  count: number,
  parse: LineParser,
): Promise<{ records: AuditRecord[]; end: number }> {
  const content = await file.readFile();
  const end = content.lastIndexOf(LINE_FEED) + 1;
  const records: AuditRecord[] = [];
  for (let lineEnd = end - 1; lineEnd > 0 && records.length < count; ) {
    const previousEnd = content.lastIndexOf(LINE_FEED, lineEnd - 1);
    records.push(...parse(content.toString('utf8', previousEnd + 1, lineEnd)));
    lineEnd = previousEnd;
  }
  return { records: records.reverse(), end };
}

/** The records from oldest to newest, in batches. Following goes on across rotations, and never ends. */
export async function* readAudit({ last, since, follow = false }: AuditQuery): AsyncGenerator<AuditRecord[]> {
  const parse: LineParser = (line) => parseRecord(line, since);
  const [current, ...rotated] = await Promise.all(
    [0, ...olderFirst()].map((generation) => openIfPresent(auditPath(generation))),
  );
  const older = rotated.filter((file) => file !== undefined);
  let start = 0;
  if (last === undefined) {
    for (const file of older) yield* readForwards(file, 0, parse, async () => false);
  } else {
    let { records, end } = current ? await readLast(current, last, parse) : { records: [], end: 0 };
    for (const file of older.reverse()) {
      if (records.length < last)
        records = [...(await readLast(file, last - records.length, parse)).records, ...records];
      await file.close();
    }
    yield records;
    if (!follow) return current?.close();
    start = end;
  }
  for (let file = current; ; file = await openIfPresent(auditPath())) {
    const inode = (await file?.stat())?.ino;
    const isStillCurrent = async (): Promise<boolean> => {
      if (follow) await delay(limits.audit.followPoll);
      return follow && (await stat(auditPath()).catch(() => undefined))?.ino === inode;
    };
    if (file) yield* readForwards(file, start, parse, isStillCurrent);
    else await isStillCurrent();
    if (!follow) return;
    start = 0;
  }
}
