import { formatDuration } from '../base/units.ts';
import { within } from '../base/wait.ts';
import type { Admission } from '../bridge/admission.ts';
import type { Backend, Place } from '../bridge/backend.ts';
import type { BridgeEvent, SessionInfo } from '../bridge/events.ts';
import type { ProcessBackend, ProcessChannel } from '../bridge/process-backend.ts';
import type { Message } from '../messages/reader.ts';
import { BUSY, type Ending, type Proof, SHUTDOWN } from '../transports/channel.ts';
import { sessionIdOf } from './acp.ts';
import { Agent } from './agent.ts';
import { Client, deviceOf } from './client.ts';
import { Conversations } from './conversations.ts';
import type { KeptEvent } from './events.ts';
import { routeFromAgent, toolAnnouncedBy } from './from-agent.ts';
import { ClientRouter } from './from-client.ts';
import { limits } from './limits.ts';
import { remarks } from './remarks.ts';
import { describeKeptTurns, type KeptTurnStatus } from './status.ts';
import type { Turn } from './turn.ts';

export interface KeptBackendOptions {
  bridgeName: string;
  processes: ProcessBackend;
  admission: Admission;
  /** For how many milliseconds an agent is kept without a connection. */
  keep: number;
  report(event: BridgeEvent | KeptEvent): void;
}

interface AgentRecord {
  /** The connection that it was started for. */
  starter: Client;
  /** For each device that it has worked for, the function that ends the watch for that device's revocation. */
  watches: Map<string, () => void>;
}

const UNUSED: Ending = { kind: 'done', reason: 'its connection ended' };
const REVOKED: Ending = { kind: 'failed', reason: 'a device that used the agent was revoked' };
const GAVE_WAY: Ending = { kind: 'failed', reason: 'the agent gave way to a new connection (see --max-sessions)' };
const STOPPED: Ending = { kind: 'failed', reason: 'the agent was stopped on the host' };

/** Stands behind an ACP bridge. Each connection gets an agent, which is kept with its turns when the connection ends. */
export class KeptBackend implements Backend {
  private readonly agents = new Map<Agent, AgentRecord>();
  private readonly clients = new Set<Client>();
  private readonly conversations: Conversations;
  private readonly router: ClientRouter;
  private readonly expired: Ending;

  constructor(private readonly options: KeptBackendOptions) {
    const { bridgeName, keep, report } = options;
    const onUse = (agent: Agent, { info }: Client): void => this.watchDevice(agent, info.proof);
    this.conversations = new Conversations({ bridgeName, keep, report, onUse });
    const agents = (): Iterable<Agent> => this.agents.keys();
    this.router = new ClientRouter({ conversations: this.conversations, agents, adoptsTranscripts: keep > 0, onUse });
    this.expired = { kind: 'failed', reason: `nobody came back within ${formatDuration(keep)} (see --keep)` };
  }

  /** When there is no room, agents that nobody waits for give way first, and a device can always join its own turn. */
  async reserve(proof: Proof): Promise<Place | undefined> {
    for (;;) {
      const place = await this.options.processes.reserve();
      if (place) return { open: (info) => this.startAgent(place.open(), info), cancel: place.cancel };
      const idle = this.idleAgents();
      const settled = idle.find((agent) => this.conversations.of(agent).every(({ turns }) => turns.list.length === 0));
      const own = settled ? undefined : this.agentWithTurnOf(deviceOf(proof));
      if (own) return { open: (info) => this.joinAgent(own, info), cancel: () => {} };
      const givingWay = settled ?? idle[0];
      if (!givingWay) return undefined;
      givingWay.end(GAVE_WAY);
    }
  }

  /** Before a stop, so that a reply which did arrive is not reported as missed after the next start. */
  async collectReceipts(): Promise<void> {
    await within(limits.receipt.atStop, Promise.all(this.conversations.all.map(({ turns }) => turns.hurryReceipts())));
  }

  async stop(): Promise<void> {
    for (const agent of [...this.agents.keys()]) agent.end(SHUTDOWN);
    await Promise.all([this.conversations.flush(), this.options.processes.stop()]);
  }

  keptTurns(): KeptTurnStatus[] {
    return describeKeptTurns(this.conversations.all);
  }

  /** Cancels one turn. An agent that does not end it in time is ended itself. */
  async stopTurn(id: string): Promise<void> {
    for (const conversation of this.conversations.all) {
      const turn = conversation.turns.list.find((each) => each.id === id && !each.outcome);
      if (!turn) continue;
      conversation.stopTurn(turn);
      await within(limits.cancel, turn.finished.promise);
      if (!turn.outcome) conversation.agent?.end(STOPPED);
    }
  }

  /** Those without a connection, a running turn or a prompt that is being matched, the longest quiet first. */
  private idleAgents(): Agent[] {
    const isIdle = (agent: Agent): boolean =>
      !agent.isUsed && !this.conversations.of(agent).some(({ turns, pending }) => turns.running || pending);
    return [...this.agents.keys()].filter(isIdle).sort((a, b) => a.lastActivity - b.lastActivity);
  }

  /** Its connection may still look open, so any turn counts that the device is not known to have seen end. */
  private agentWithTurnOf(device: string): Agent | undefined {
    const isOwn = ({ origin, hasContent }: Turn): boolean =>
      hasContent && origin !== undefined && deviceOf(origin.proof) === device;
    return this.conversations.all.findLast(({ agent, turns }) => agent?.introduction && turns.list.some(isOwn))?.agent;
  }

  private startAgent(process: ProcessChannel, info: SessionInfo): Client {
    const agent = new Agent(process, {
      onMessage: (from, message) => this.handleAgentMessage(from, message),
      onUnused: (unused) => this.keepOrEnd(unused),
      onEnded: (ended, ending) => this.forgetAgent(ended, ending),
      report: this.options.report,
    });
    const starter = this.connect(info, agent, false);
    this.agents.set(agent, { starter, watches: new Map() });
    this.watchDevice(agent, info.proof);
    return starter;
  }

  /** The oldest guest makes way, since a device that keeps coming back leaves connections that only look open. */
  private joinAgent(agent: Agent, info: SessionInfo): Client {
    const guests = [...this.clients].filter(({ home, isGuest }) => isGuest && home === agent);
    const client = this.connect(info, agent, true);
    if (guests.length >= limits.guests) guests[0]?.end(BUSY);
    if (!this.agents.has(agent)) client.end(BUSY);
    return client;
  }

  private connect(info: SessionInfo, home: Agent, isGuest: boolean): Client {
    const client = new Client(info, home, isGuest, {
      onMessage: (from, message) => this.router.route(from, message),
      onInputEnded: () => {
        for (const conversation of this.conversations.heldBy(client)) conversation.askQuestions();
      },
      onClosed: (_, ending) => {
        this.clients.delete(client);
        this.releaseConversations(client, ending);
      },
    });
    this.clients.add(client);
    return client;
  }

  private releaseConversations(client: Client, { kind, reason }: Ending): void {
    for (const conversation of this.conversations.heldBy(client)) {
      // A program that takes its reply and leaves has read it. The app never leaves on purpose.
      if (kind === 'done' && !client.isApp) conversation.turns.confirmEndedReplies(client);
      conversation.release(remarks.disconnected(reason));
    }
  }

  private handleAgentMessage(agent: Agent, message: Message): void {
    const { conversations, clients, options } = this;
    const { starter } = this.agents.get(agent) as AgentRecord;
    const tool = toolAnnouncedBy(message);
    if (tool !== undefined) {
      const origin = conversations.inAgent(agent, sessionIdOf(message) ?? '')?.turns.running?.origin;
      options.report({ type: 'tool', session: origin ?? starter.info, tool });
    }
    routeFromAgent({ conversations, clients, starter, keepsTurns: options.keep > 0 }, agent, message);
  }

  /** The watch lasts as long as the agent does, whether or not the device is connected. */
  private watchDevice(agent: Agent, proof: Proof): void {
    const watches = this.agents.get(agent)?.watches;
    if (!watches || watches.has(deviceOf(proof))) return;
    const endWatch = this.options.admission.watch(proof, () => {
      agent.process.kill();
      agent.end(REVOKED);
    });
    watches.set(deviceOf(proof), endWatch);
  }

  private keepOrEnd(agent: Agent): void {
    const { keep } = this.options;
    if (keep === 0 || this.conversations.of(agent).length === 0) {
      agent.end(UNUSED);
      return;
    }
    agent.process.setAside();
    // The app opens a session for each chat that it shows, and most are never prompted.
    const hasWork =
      agent.wasPrompted || this.conversations.of(agent).some(({ pending, turns }) => pending || turns.list.length > 0);
    if (hasWork) agent.endWhenQuiet(keep, this.expired);
    else agent.endWhenQuiet(Math.min(keep, limits.unprompted), UNUSED);
  }

  private forgetAgent(agent: Agent, ending: Ending): void {
    for (const endWatch of this.agents.get(agent)?.watches.values() ?? []) endWatch();
    this.agents.delete(agent);
    const keepsContent = ending !== this.expired && ending !== REVOKED;
    for (const conversation of this.conversations.of(agent)) this.conversations.unbind(conversation, keepsContent);
    if (ending === UNUSED || ending === SHUTDOWN) return;
    this.options.report({ type: 'agent-ended', pid: agent.process.pid, reason: ending.reason });
  }
}
