import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage, UserError } from '../base/errors.ts';
import { readJson, writeJson } from '../state/json-file.ts';
import { stateFolder, statePath } from '../state/paths.ts';
import { type Digest, hashOf } from './digest.ts';
import type { StoredExchange } from './history.ts';
import { limits } from './limits.ts';
import type { PromptDigest } from './prompt.ts';
import type { Outcome } from './turn.ts';

/** What outlives the bridge: ids and digests, and never a word of the conversation. */
export interface StoredConversation {
  ids: string[];
  /** Those of its ids that may belong to another chat. They open nothing, and are not given out again. */
  retiredIds: string[];
  agentSessionId: string;
  cwd: string;
  devices: string[];
  exchanges: StoredExchange[];
  /** The last turn, if its user has not seen it end: its prompt, and how it ended. */
  cutTurn?: ({ prompt: PromptDigest; wasDelivered: boolean } & Pick<Outcome, 'kind' | 'summary'>) | undefined;
}

interface Storable {
  readonly ids: readonly string[];
  toStored(): StoredConversation;
}

const SHAPE: StoredConversation = { ids: [], retiredIds: [], agentSessionId: '', cwd: '', devices: [], exchanges: [] };

const REMEDY = 'Delete it: its chat then goes on from its transcript.';

/** Checks what `readJson` does not: the members' own members. */
function isWhole({ exchanges, cutTurn }: StoredConversation): boolean {
  const isDigest = (digest: Digest | undefined): boolean => typeof digest?.length === 'number';
  if (!exchanges.every((exchange) => Array.isArray(exchange?.asked) && exchange.asked.every(isDigest))) return false;
  return !cutTurn || (typeof cutTurn.prompt?.hash === 'string' && typeof cutTurn.summary === 'string');
}

/** One file for each conversation of a bridge. Session ids mean something only to one agent in one directory. */
export class ConversationStore {
  private readonly folder: string;
  private readonly unsaved = new Set<Storable>();
  private lastSave = Promise.resolve();
  private hasFailed = false;

  constructor(
    bridgeName: string,
    private readonly onProblem: (problem: string) => void,
  ) {
    this.folder = statePath('kept', `${bridgeName}-${hashOf(process.cwd()).slice(0, 16)}`);
  }

  /** The least recently changed first. A damaged file is reported and left alone. */
  readAll(): StoredConversation[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => name.endsWith('.json')) : [];
    const files = names.flatMap((name) => {
      const path = join(this.folder, name);
      try {
        const stored = readJson(path, SHAPE, REMEDY);
        if (!isWhole(stored)) throw new UserError(`${path} is damaged.`, REMEDY);
        return { stored, changedAt: statSync(path).mtimeMs };
      } catch (error) {
        this.onProblem(errorMessage(error));
        return [];
      }
    });
    return files.sort((a, b) => a.changedAt - b.changedAt).map(({ stored }) => stored);
  }

  /** Waits a moment, so that no message waits for the disk. */
  saveSoon(conversation: Storable): void {
    if (this.unsaved.size === 0) setTimeout(() => this.flush(), limits.history.saveDelay).unref();
    this.unsaved.add(conversation);
  }

  flush(): Promise<void> {
    this.lastSave = this.lastSave.then(async () => {
      for (const conversation of this.unsaved) {
        this.unsaved.delete(conversation);
        await this.attempt(() => writeJson(this.pathOf(conversation), conversation.toStored()));
      }
    });
    return this.lastSave;
  }

  delete(conversation: Storable): void {
    this.unsaved.delete(conversation);
    this.lastSave = this.lastSave.then(() => this.attempt(() => rmSync(this.pathOf(conversation), { force: true })));
  }

  private pathOf({ ids: [firstId = ''] }: Storable): string {
    return join(this.folder, `${hashOf(firstId)}.json`);
  }

  private async attempt(change: () => unknown): Promise<void> {
    // Making a missing state folder would get in the way of whoever is putting another in its place.
    if (!existsSync(stateFolder())) return;
    try {
      await change();
      this.hasFailed = false;
    } catch (error) {
      if (!this.hasFailed)
        this.onProblem(`Conversations may not be recognised after a restart. ${errorMessage(error)}`);
      this.hasFailed = true;
    }
  }
}
