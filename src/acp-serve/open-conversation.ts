import type { ContentBlock, StopReason } from '@agentclientprotocol/sdk';
import { readPrompt } from './attachments.ts';
import type { Client } from './client.ts';
import type { Conversation } from './conversation/conversation.ts';
import { Model } from './models/model.ts';
import { requireComplete } from './models/settings.ts';
import type { AgentOptions } from './options.ts';
import { Permissions } from './permissions.ts';
import { Preferences } from './preferences.ts';
import type { Skill } from './skills.ts';
import { type CommandContext, runSlashCommand } from './slash-commands.ts';
import { systemPrompt } from './system-prompt.ts';
import { runTurn } from './turn.ts';
import { Changes } from './workspace/changes.ts';
import type { Workspace } from './workspace/workspace.ts';

/** A conversation that a client has open, which ACP calls a session. Its prompts run one after another. */
export class OpenConversation implements CommandContext {
  readonly preferences: Preferences;
  readonly permissions: Permissions;
  readonly changes: Changes;
  skills: readonly Skill[] = [];

  private cancellation = new AbortController();
  private lastPrompt: Promise<unknown> = Promise.resolve();

  constructor(
    readonly conversation: Conversation,
    readonly client: Client,
    private readonly workspace: Workspace,
    options: AgentOptions,
  ) {
    this.preferences = new Preferences(options, conversation);
    this.permissions = new Permissions(() => this.preferences.mode, options.skipPermissions);
    this.changes = new Changes(workspace, `${conversation.stored.stem}.undo`);
  }

  readonly model = (): Model => {
    const { preferences, conversation } = this;
    return new Model(requireComplete(preferences.model()), preferences.thinking, conversation.stored.id);
  };

  prompt(blocks: readonly ContentBlock[]): Promise<StopReason> {
    const { signal } = this.cancellation;
    const answer = this.lastPrompt.then(() => this.answer(blocks, signal));
    this.lastPrompt = answer.catch(() => {});
    return answer;
  }

  /** Cancels the running prompt and those that wait behind it. */
  cancel(): void {
    this.cancellation.abort();
    this.cancellation = new AbortController();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.lastPrompt;
    try {
      this.changes.close();
    } finally {
      this.conversation.close();
    }
  }

  private async answer(blocks: readonly ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    try {
      signal.throwIfAborted();
      const stopReason = (await runSlashCommand(blocks, this, signal))
        ? 'end_turn'
        : await this.takeTurn(blocks, signal);
      return signal.aborted ? 'cancelled' : stopReason;
    } catch (error) {
      if (signal.aborted) return 'cancelled';
      throw error;
    } finally {
      this.conversation.stored.journal.sync();
    }
  }

  private async takeTurn(blocks: readonly ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    const { conversation, client, workspace, permissions, changes, skills } = this;
    const { seen } = conversation;
    const model = this.model();
    const prompt = await readPrompt(blocks, model.settings.provider.protocol !== 'chat');
    const system = systemPrompt(workspace, this.preferences.mode, skills);
    changes.beginTurn();
    return runTurn(
      { conversation, client, workspace, permissions, changes, skills, seen, model, system, signal },
      prompt,
    );
  }
}
