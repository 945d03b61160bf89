import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { unlessAborted } from '../base/wait.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { allowDevice } from './edit.ts';
import { KnockRecorder } from './pending.ts';
import { UNKNOWN } from './reasons.ts';
import type { Trust, Verdict } from './trust.ts';

export type Decision = 'everywhere' | 'here' | 'no';
/** `undefined` if nobody answered before the signal. */
export type AskOwner = (nodeId: NodeId, signal: AbortSignal) => Promise<Decision | undefined>;
export type PairingEvent = { type: 'paired'; nodeId: NodeId } | { type: 'problem'; problem: string };

const isUnknown = (verdict: Verdict): boolean => !verdict.allowed && verdict.reason === UNKNOWN;

/** Trust, with a second chance for unknown devices: they are noted, and the owner is asked if they are there. */
export class Pairing {
  private readonly knocks: KnockRecorder;
  private readonly declined = new Set<NodeId>();
  private readonly questions = new Map<NodeId, Promise<void>>();
  private lastQuestion = Promise.resolve();
  private held = 0;

  constructor(
    private readonly trust: Trust,
    private readonly bridgeName: string,
    private readonly askOwner: AskOwner | undefined,
    private readonly report: (event: PairingEvent) => void,
  ) {
    this.knocks = new KnockRecorder(bridgeName, (problem) => report({ type: 'problem', problem }));
  }

  async admit(nodeId: NodeId): Promise<Verdict> {
    const arrivedAt = performance.now();
    const verdict = await this.trust.admit(nodeId);
    if (!isUnknown(verdict)) return verdict;
    this.knocks.note(nodeId);
    if (!this.askOwner || this.declined.has(nodeId) || this.held >= limits.pairing.held) return verdict;
    this.held++;
    await (this.questions.get(nodeId) ?? this.queue(nodeId, limits.pairing.hold - (performance.now() - arrivedAt)));
    this.held--;
    return this.trust.check(nodeId);
  }

  private queue(nodeId: NodeId, time: number): Promise<void> {
    const over = new AbortController();
    const deadline = setTimeout(() => over.abort(), time);
    // `iroh allow` or `iroh revoke` in another terminal answers the question too.
    const poll = setInterval(() => isUnknown(this.trust.check(nodeId)) || over.abort(), limits.session.trustCheck);
    this.lastQuestion = this.lastQuestion.then(() => this.ask(nodeId, over.signal));
    const question = unlessAborted(over.signal, this.lastQuestion).finally(() => {
      clearTimeout(deadline);
      clearInterval(poll);
      this.questions.delete(nodeId);
    });
    this.questions.set(nodeId, question);
    return question;
  }

  private async ask(nodeId: NodeId, signal: AbortSignal): Promise<void> {
    try {
      const decision = signal.aborted ? undefined : await this.askOwner?.(nodeId, signal);
      if (decision === 'no') this.declined.add(nodeId);
      if (decision === undefined || decision === 'no') return;
      await allowDevice({ nodeId, only: decision === 'here' ? [this.bridgeName] : undefined });
      this.report({ type: 'paired', nodeId });
    } catch (error) {
      this.report({ type: 'problem', problem: errorMessage(error) });
    }
  }
}
