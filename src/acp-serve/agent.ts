import type * as acp from '@agentclientprotocol/sdk';
import { UserError } from '../base/errors.ts';
import { readConfig } from '../state/config.ts';
import { Client } from './client.ts';
import { Conversation } from './conversation/conversation.ts';
import { ConversationStore, type StoredConversation, UnknownSessionError } from './conversation/store.ts';
import { replay } from './conversation/updates.ts';
import { limits } from './limits.ts';
import { chooseModel } from './models/settings.ts';
import { OpenConversation } from './open-conversation.ts';
import type { AgentOptions } from './options.ts';
import { readSkills } from './skills.ts';
import { AVAILABLE_COMMANDS, announcePreferences } from './slash-commands.ts';
import { Workspace } from './workspace/workspace.ts';

type Meta = Pick<acp.NewSessionRequest, '_meta'>;

/**
 * The sessions of one process. A request's `cwd`, `additionalDirectories` and `mcpServers` are never read:
 * the workspace is the host's choice, and no client may name a command.
 */
export class Agent {
  private readonly workspace: Workspace;
  private readonly store: ConversationStore;
  private readonly sessions = new Map<string, OpenConversation>();

  constructor(
    private readonly options: AgentOptions,
    private readonly connection: acp.AgentContext,
  ) {
    this.workspace = new Workspace(options.directory);
    this.store = new ConversationStore(this.workspace.root);
  }

  async create(request: Meta): Promise<acp.NewSessionResponse> {
    const session = await this.open(() => this.store.create());
    return { sessionId: session.conversation.stored.id, ...this.setUp(session, request) };
  }

  async resume(request: acp.ResumeSessionRequest, withReplay: boolean): Promise<acp.ResumeSessionResponse> {
    const session = this.sessions.get(request.sessionId) ?? (await this.open(() => this.store.open(request.sessionId)));
    for (const update of withReplay ? replay(session.conversation.stored.records) : []) {
      await session.client.show(update);
    }
    return this.setUp(session, request);
  }

  list({ cursor }: acp.ListSessionsRequest): acp.ListSessionsResponse {
    const all = this.store.list();
    const start = Number(cursor ?? 0);
    if (!Number.isInteger(start) || start < 0) throw new UserError('That cursor is not valid.', 'List from the start.');
    const end = start + limits.sessionsPerPage;
    const sessions = all.slice(start, end).map(({ id, updatedAt }) => ({
      sessionId: id,
      cwd: this.workspace.root,
      title: this.store.title(id),
      updatedAt: updatedAt.toISOString(),
    }));
    return { sessions, nextCursor: end < all.length ? `${end}` : undefined };
  }

  async prompt({ sessionId, prompt, _meta }: acp.PromptRequest): Promise<acp.PromptResponse> {
    const session = this.find(sessionId);
    session.skills = readSkills(_meta) ?? session.skills;
    return { stopReason: await session.prompt(prompt) };
  }

  cancel(sessionId: string): void {
    this.sessions.get(sessionId)?.cancel();
  }

  async configure(sessionId: string, option: string, value: unknown): Promise<acp.SetSessionConfigOptionResponse> {
    const session = this.find(sessionId);
    await session.preferences.set(option, value);
    await announcePreferences(session);
    return { configOptions: session.preferences.configOptions() };
  }

  async close(sessionId: string): Promise<void> {
    const session = this.find(sessionId);
    this.sessions.delete(sessionId);
    await session.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.sessions.keys()].map((sessionId) => this.close(sessionId)));
  }

  private find(sessionId: string): OpenConversation {
    const session = this.sessions.get(sessionId);
    if (!session) throw new UnknownSessionError();
    return session;
  }

  private async open(load: () => Promise<StoredConversation>): Promise<OpenConversation> {
    if (this.sessions.size >= limits.openSessions) {
      throw new UserError(`${limits.openSessions} sessions are open.`, 'Close some, or connect again.');
    }
    // Throws for a broken config, before a conversation has been created or locked.
    chooseModel(this.options, readConfig());
    const stored = await load();
    const session = new OpenConversation(
      new Conversation(stored),
      new Client(this.connection, stored.id),
      this.workspace,
      this.options,
    );
    this.sessions.set(stored.id, session);
    return session;
  }

  private setUp(session: OpenConversation, { _meta }: Meta): acp.ResumeSessionResponse {
    session.skills = readSkills(_meta) ?? session.skills;
    const state = { modes: session.preferences.modes(), configOptions: session.preferences.configOptions() };
    // The commands are sent after the response, because until then the client does not know the session's id.
    setTimeout(() =>
      session.client.show({ sessionUpdate: 'available_commands_update', availableCommands: AVAILABLE_COMMANDS }),
    );
    return state;
  }
}
