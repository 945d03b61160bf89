import { createHash, randomBytes } from 'node:crypto';
import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { KiB } from '../../base/units.ts';
import { Journal } from '../../state/journal.ts';
import { type Lock, waitForLock } from '../../state/lock.ts';
import { statePath } from '../../state/paths.ts';
import { limits } from '../limits.ts';
import { type ConversationRecord, FORMAT_VERSION, type HeaderRecord } from './records.ts';

export interface StoredConversation {
  id: string;
  /** The path of its journal and of its undo file, without the extension. */
  stem: string;
  journal: Journal<ConversationRecord>;
  records: ConversationRecord[];
  lock: Lock;
}

export interface Summary {
  id: string;
  updatedAt: Date;
}

const EXTENSION = '.jsonl';
const ID = /^[0-9a-f]{20}$/;

export class UnknownSessionError extends UserError {
  constructor() {
    super('There is no such session in this workspace.', 'Start a new one.');
  }
}

/** The conversations of one workspace. Those of another workspace cannot be opened through it. */
export class ConversationStore {
  private readonly folder: string;

  constructor(private readonly workspace: string) {
    this.folder = statePath('conversations', createHash('sha256').update(workspace).digest('hex').slice(0, 24));
  }

  async create(): Promise<StoredConversation> {
    const stored = await this.claim(randomBytes(10).toString('hex'));
    const header: HeaderRecord = { type: 'header', version: FORMAT_VERSION, workspace: this.workspace };
    try {
      stored.journal.append(header);
      return { ...stored, records: [header] };
    } catch (error) {
      stored.lock.release();
      throw error;
    }
  }

  async open(id: string): Promise<StoredConversation> {
    if (!ID.test(id) || !existsSync(this.path(id))) throw new UnknownSessionError();
    const stored = await this.claim(id);
    try {
      const records = stored.journal.read();
      const [header] = records;
      if (header?.type !== 'header' || header.workspace !== this.workspace) throw new UnknownSessionError();
      if (header.version !== FORMAT_VERSION) {
        throw new UserError(`That session is stored in format ${header.version}.`, 'Update thunderbolt to open it.');
      }
      return { ...stored, records };
    } catch (error) {
      stored.lock.release();
      throw error;
    }
  }

  /** The newest first. */
  list(): Summary[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return files
      .filter((file) => file.endsWith(EXTENSION))
      .map((file) => ({ id: file.slice(0, -EXTENSION.length), updatedAt: statSync(join(this.folder, file)).mtime }))
      .sort((a, b) => b.updatedAt.getTime() - a.updatedAt.getTime());
  }

  /** Reads only the start of the file, since the title is stored before the first prompt. */
  title(id: string): string | undefined {
    const head = Buffer.alloc(16 * KiB);
    const descriptor = openSync(this.path(id), 'r');
    const length = readSync(descriptor, head);
    closeSync(descriptor);
    const [line] = /^\{"type":"title".*\}(?=\n)/m.exec(head.toString('utf8', 0, length)) ?? [];
    return line && JSON.parse(line).title;
  }

  private path(id: string): string {
    return join(this.folder, id + EXTENSION);
  }

  private async claim(id: string): Promise<StoredConversation> {
    const lock = await waitForLock(`session-${id}`, limits.conversationLock);
    if (!lock) {
      throw new UserError(
        'That session is open in another process of the agent.',
        'Close it there, stop the bridge that keeps it, or start a new one.',
      );
    }
    return { id, stem: join(this.folder, id), journal: new Journal(this.path(id)), records: [], lock };
  }
}
