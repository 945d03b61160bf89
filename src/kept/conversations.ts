import { randomBytes } from 'node:crypto';
import type { Agent } from './agent.ts';
import type { Client } from './client.ts';
import { Conversation, type ConversationHooks } from './conversation.ts';
import { hashOf } from './digest.ts';
import { limits } from './limits.ts';
import { ConversationStore, type StoredConversation } from './store.ts';

export interface ConversationsOptions extends Pick<ConversationHooks, 'report' | 'onUse'> {
  bridgeName: string;
  /** For how many milliseconds work is kept without a connection. */
  keep: number;
}

/** All the conversations that a bridge knows, by the ids of clients and by those of agents. */
export class Conversations {
  /** The least recently used first. */
  private readonly known = new Set<Conversation>();
  private readonly byId = new Map<string, Conversation>();
  private readonly byAgent = new Map<Agent, Map<string, Conversation>>();
  private readonly expiries = new Map<Conversation, NodeJS.Timeout>();
  private readonly store: ConversationStore;
  private readonly hooks: ConversationHooks;

  constructor(private readonly options: ConversationsOptions) {
    const { bridgeName, keep, report, onUse } = options;
    this.store = new ConversationStore(bridgeName, (problem) => report({ type: 'problem', problem }));
    this.hooks = { report, onUse, total: { size: 0 }, keepsTurns: keep > 0, onChange: (changed) => this.save(changed) };
    for (const stored of this.store.readAll()) this.add(stored);
  }

  get all(): Conversation[] {
    return [...this.known];
  }

  get(id: string): Conversation | undefined {
    const conversation = this.byId.get(id);
    return conversation?.retiredIds.includes(id) ? undefined : conversation;
  }

  /** By the id that this process knows it under. Another process may use the same id for another conversation. */
  inAgent(agent: Agent, agentSessionId: string): Conversation | undefined {
    return this.byAgent.get(agent)?.get(agentSessionId);
  }

  of(agent: Agent): Conversation[] {
    return [...(this.byAgent.get(agent)?.values() ?? [])];
  }

  heldBy(client: Client): Conversation[] {
    return this.all.filter(({ holder }) => holder?.client === client);
  }

  /** Agents that count their sessions from 1 give the same id in each process, so clients then get another. */
  create(agentSessionId: string, cwd: string): Conversation {
    const id = this.byId.has(agentSessionId) ? `${agentSessionId}-${randomBytes(6).toString('hex')}` : agentSessionId;
    const closed = this.all.filter(({ agent }) => !agent);
    for (const old of closed.slice(0, -limits.history.conversations)) this.forget(old);
    return this.add({ ids: [id], retiredIds: [], agentSessionId, cwd: hashOf(cwd), devices: [], exchanges: [] });
  }

  /** Whether asking a new process for its session is sure to give this conversation, and no other. */
  canReopen(conversation: Conversation): boolean {
    return this.all.every((other) => other === conversation || other.agentSessionId !== conversation.agentSessionId);
  }

  addId(conversation: Conversation, id: string): void {
    // The first id names its file, and stays.
    for (const old of conversation.ids.splice(1, conversation.ids.length + 1 - limits.history.ids))
      this.byId.delete(old);
    conversation.ids.push(id);
    this.byId.set(id, conversation);
  }

  bind(conversation: Conversation, agent: Agent): void {
    this.cancelExpiry(conversation);
    conversation.agent = agent;
    const ofAgent = this.byAgent.get(agent) ?? new Map<string, Conversation>();
    this.byAgent.set(agent, ofAgent.set(conversation.agentSessionId, conversation));
  }

  /** It is no longer open in any process. What its user has missed can still be kept for `--keep`. */
  unbind(conversation: Conversation, keepsContent = true): void {
    const keep = keepsContent ? this.options.keep : 0;
    const { agent } = conversation;
    if (!agent) return;
    const ofAgent = this.byAgent.get(agent);
    ofAgent?.delete(conversation.agentSessionId);
    if (ofAgent?.size === 0) this.byAgent.delete(agent);
    conversation.agent = undefined;
    conversation.questions.clear();
    conversation.release();
    if (conversation.history.isEmpty) this.forget(conversation);
    else if (keep === 0 || conversation.turns.list.length === 0) conversation.forgetContent();
    else this.expiries.set(conversation, setTimeout(() => conversation.forgetContent(), keep).unref());
  }

  forget(conversation: Conversation): void {
    if (!this.known.delete(conversation)) return;
    this.unbind(conversation);
    this.cancelExpiry(conversation);
    conversation.turns.drop(conversation.turns.list);
    for (const id of conversation.ids) if (this.byId.get(id) === conversation) this.byId.delete(id);
    if (!conversation.history.isEmpty) this.store.delete(conversation);
  }

  flush(): Promise<void> {
    return this.store.flush();
  }

  private add(stored: StoredConversation): Conversation {
    const conversation = new Conversation(stored, this.hooks);
    this.known.add(conversation);
    for (const id of stored.ids) this.byId.set(id, conversation);
    return conversation;
  }

  private save(conversation: Conversation): void {
    if (!this.known.delete(conversation)) return;
    this.known.add(conversation);
    if (!conversation.history.isEmpty) this.store.saveSoon(conversation);
  }

  private cancelExpiry(conversation: Conversation): void {
    clearTimeout(this.expiries.get(conversation));
    this.expiries.delete(conversation);
  }
}
