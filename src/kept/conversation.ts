import { within } from '../base/wait.ts';
import type { Message } from '../messages/reader.ts';
import { envelopeOf, errorFor, type Loose, notification, withSessionId } from './acp.ts';
import type { Agent } from './agent.ts';
import type { Client } from './client.ts';
import { History } from './history.ts';
import { limits } from './limits.ts';
import {
  findTranscript,
  isSameMessage,
  type Prompt,
  type PromptMemory,
  remember,
  textBeforeCatchUp,
  withLeadingText,
  withoutText,
} from './prompt.ts';
import { Questions } from './questions.ts';
import { remarks } from './remarks.ts';
import type { Holder } from './reply.ts';
import { isStanding, SessionSettings } from './settings.ts';
import type { StoredConversation } from './store.ts';
import { Turn } from './turn.ts';
import { Turns, type TurnsHooks } from './turns.ts';
import type { Update } from './update.ts';

export interface ConversationHooks extends Pick<TurnsHooks, 'report' | 'total' | 'keepsTurns'> {
  onChange(conversation: Conversation): void;
  /** Called before an agent works for a client. */
  onUse(agent: Agent, client: Client): void;
}

/** One session of an agent, followed across connections, ids and the agent's processes. */
export class Conversation {
  /** Each id that clients know it by, oldest first. */
  ids: string[];
  retiredIds: string[];
  agentSessionId: string;
  /** A hash of the directory that it was opened in. */
  readonly cwd: string;
  /** Those that have prompted it. */
  readonly devices: Set<string>;
  readonly history: History;
  readonly turns: Turns;
  readonly questions = new Questions();
  settings = new SessionSettings();
  /** The process in which it is open. */
  agent: Agent | undefined;
  holder: Holder | undefined;
  /** Set while it is being opened or matched. Clients' messages for it wait until then. */
  pending: Promise<unknown> | undefined;
  /** The params of the `session/new` that made it, until it is used. Till then it can give way to an older one. */
  unusedParams: Loose | undefined;
  /** What the app sent for the agent with a prompt that was not run. It goes with the next one. */
  private undeliveredContext: string | undefined;
  private lastPrompt: PromptMemory | undefined;

  constructor(
    stored: StoredConversation,
    private readonly hooks: ConversationHooks,
  ) {
    this.ids = stored.ids;
    this.retiredIds = stored.retiredIds;
    this.agentSessionId = stored.agentSessionId;
    this.cwd = stored.cwd;
    this.devices = new Set(stored.devices);
    this.history = new History(stored.exchanges);
    this.turns = new Turns({ ...hooks, onChange: () => hooks.onChange(this), run: (...args) => this.run(...args) });
    if (!stored.cutTurn) return;
    const { prompt, kind, summary, wasDelivered } = stored.cutTurn;
    const outcome = { kind, response: undefined, remark: summary, summary, isNormal: false };
    const turn = new Turn(prompt, { name: 'finished', outcome }, undefined, hooks.total);
    turn.isMissed = true;
    turn.wasDelivered = wasDelivered;
    this.turns.list.push(turn);
    this.lastPrompt = turn.prompt;
  }

  /** Holds back clients' messages for this conversation until the work is done. */
  async holdMessagesDuring(work: () => Promise<unknown>): Promise<void> {
    this.pending = within(limits.reopen, work()).then(() => {
      this.pending = undefined;
    });
    await this.pending;
  }

  /** Opens it on that connection, taking it from any other. */
  hold(holder: Holder): void {
    const { client, sessionId } = holder;
    if (this.holder?.client === client && this.holder.sessionId === sessionId) return;
    if (this.agent) client.use(this.agent);
    this.release(remarks.takenOver);
    this.holder = holder;
  }

  /** `problem` is what the holder's open prompts are told, if it can still be told anything. */
  release(problem?: string): void {
    if (!this.holder) return;
    this.questions.withdraw();
    this.turns.detach(problem);
    this.holder = undefined;
  }

  /** Tells a new holder what the agent told the earlier ones. */
  sendSettings(): void {
    if (!this.holder) return;
    const { client, sessionId } = this.holder;
    for (const message of this.settings.presentAll(sessionId, this.turns.missed.length > 0)) client.put(message);
  }

  /** Whether the prompt repeats one whose reply was cut: that of a kept turn, or `/catchup`, which has no turn. */
  wouldRetry(prompt: Prompt): boolean {
    const memory = remember(prompt);
    return textBeforeCatchUp(prompt) === undefined ? this.turns.wouldRetry(memory) : this.repeatsLastPrompt(memory);
  }

  /** `context` is text in the request that the agent needs even if this prompt is not run. */
  prompt(holder: Holder, request: Message, prompt: Prompt, context?: string): void {
    const waiting = this.turns.list.filter(({ state }) => state.name === 'queued');
    if (waiting.length >= limits.queuedPrompts) {
      holder.client.refusePrompt(holder.sessionId, envelopeOf(request).id as string, remarks.tooManyQueued);
      return;
    }
    const isForAgent = !this.hooks.keepsTurns || (this.settings.hasOwnCatchUp && this.turns.missed.length === 0);
    const beforeCatchUp = isForAgent ? undefined : textBeforeCatchUp(prompt);
    const agentLacksPreamble = this.history.isEmpty || findTranscript(prompt.text) >= 0;
    const memory = remember(prompt);
    const exchange = this.history.add(prompt, this.repeatsLastPrompt(memory));
    this.lastPrompt = memory;
    this.devices.add(holder.client.device);
    if (this.agent) this.hooks.onUse(this.agent, holder.client);
    const isRun = this.turns.prompt({ holder, request, memory, exchange, isCatchUp: beforeCatchUp !== undefined });
    if (!isRun) this.undeliveredContext ||= context ?? (agentLacksPreamble ? beforeCatchUp : undefined);
    this.askQuestions();
  }

  /** For the holder's `session/cancel` or `session/close`, which the caller passes on first. */
  noteCancel(): void {
    this.turns.noteCancelByClient();
    this.questions.cancelAll();
    this.turns.cancelQueued();
  }

  /** Asks the agent to end a turn, for the owner of the host. */
  stopTurn(turn: Turn): void {
    turn.isStoppedByOwner = true;
    if (turn.state.name === 'queued') {
      this.turns.cancelQueued([turn]);
      return;
    }
    this.agent?.send(notification('session/cancel', { sessionId: this.agentSessionId }));
    this.questions.withdraw();
    this.questions.cancelAll();
  }

  handleUpdate(update: Update): void {
    const { holder, turns } = this;
    if (isStanding(update)) {
      this.settings.noteUpdate(update);
      holder?.client.put(this.settings.present(update, holder.sessionId, turns.missed.length > 0));
      return;
    }
    const { running } = turns;
    const last = turns.list.at(-1);
    if (running) turns.addUpdate(running, update);
    else if (holder) holder.client.put(withSessionId(update.message, holder.sessionId));
    // Some agents go on after their response. The history that one replays while it is being reopened is not news.
    else if (last?.hasContent && !this.pending) turns.addUpdate(last, update);
  }

  handleQuestion(agent: Agent, request: Message): void {
    const { running, openReply } = this.turns;
    if (running && !openReply) this.turns.reportMissed(running, 'It waits for an answer.');
    this.questions.add(agent, request);
    this.askQuestions();
  }

  /** Asks the waiting questions, if the user would see them now. */
  askQuestions(): void {
    const { holder, turns } = this;
    if (!holder || !this.questions.isWaiting) return;
    const { client } = holder;
    // Outside a prompt of its own, the app answers "cancelled" without asking anyone.
    const wouldBeSeen = turns.openReply !== undefined || !(client.isApp || turns.running);
    if (client.state !== 'open') this.release(remarks.cannotAsk);
    else if (wouldBeSeen) this.questions.ask(holder, () => this.askQuestions());
  }

  /** Frees what is kept of its turns. What is left is what would be stored. */
  forgetContent(): void {
    this.turns.forgetContent();
    this.settings = new SessionSettings();
    this.lastPrompt &&= withoutText(this.lastPrompt);
    this.history.forgetText();
  }

  toStored(): StoredConversation {
    const { ids, retiredIds, agentSessionId, cwd } = this;
    const turn = this.turns.cutTurn;
    const { kind, summary } = turn?.outcome ?? { kind: 'interrupted' as const, summary: remarks.lostInCrash };
    const cutTurn = turn && { prompt: withoutText(turn.prompt), kind, summary, wasDelivered: turn.wasDelivered };
    return {
      ids,
      retiredIds,
      agentSessionId,
      cwd,
      devices: [...this.devices],
      exchanges: this.history.toStored(),
      cutTurn,
    };
  }

  private repeatsLastPrompt(memory: PromptMemory): boolean {
    return this.lastPrompt !== undefined && isSameMessage(this.lastPrompt, memory);
  }

  private run(request: Message, sender: object, onResponse: (response: Message, isAgents: boolean) => void): void {
    const { agent, undeliveredContext } = this;
    if (!agent) {
      onResponse(errorFor(request, remarks.notOpenHere), false);
      return;
    }
    agent.wasPrompted = true;
    this.undeliveredContext = undefined;
    const whole = undeliveredContext ? withLeadingText(request, undeliveredContext) : request;
    agent.request(withSessionId(whole, this.agentSessionId), sender, (response) =>
      onResponse(response, agent.isRunning),
    );
  }
}
