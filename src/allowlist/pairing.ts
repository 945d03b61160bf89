import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { unlessAborted } from '../base/wait.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { allowDevice, labelDevice } from './edit.ts';
import { KnockRecorder } from './pending.ts';
import { isUnknown, type Verdict } from './refusal.ts';
import type { Trust } from './trust.ts';

export type Decision = 'everywhere' | 'here' | 'no';

/** Each answer is `undefined` if none came before the signal. */
export interface Owner {
  askToAllow(nodeId: NodeId, signal: AbortSignal): Promise<Decision | undefined>;
  askForLabel(signal: AbortSignal): Promise<string | undefined>;
}

export type PairingEvent = { type: 'paired'; nodeId: NodeId } | { type: 'problem'; problem: string };

/** Notes each unknown device and, where there is an owner to ask, holds its connection until the answer. */
export class Pairing {
  private readonly knocks: KnockRecorder;
  private readonly declined = new Set<NodeId>();
  private readonly questions = new Map<NodeId, Promise<void>>();
  private lastQuestion = Promise.resolve();
  private heldConnections = 0;

  constructor(
    private readonly trust: Trust,
    private readonly bridgeName: string,
    private readonly owner: Owner | undefined,
    private readonly report: (event: PairingEvent) => void,
  ) {
    this.knocks = new KnockRecorder(bridgeName, (problem) => report({ type: 'problem', problem }));
  }

  async admit(nodeId: NodeId): Promise<Verdict> {
    const arrivedAt = performance.now();
    const verdict = await this.trust.admit(nodeId);
    if (!isUnknown(verdict)) return verdict;
    this.knocks.note(nodeId);
    if (!this.owner || this.declined.has(nodeId) || this.heldConnections >= limits.pairing.held) return verdict;
    this.heldConnections++;
    await (this.questions.get(nodeId) ?? this.queue(nodeId, limits.pairing.hold - (performance.now() - arrivedAt)));
    this.heldConnections--;
    return this.trust.check(nodeId);
  }

  private queue(nodeId: NodeId, time: number): Promise<void> {
    const over = new AbortController();
    const deadline = setTimeout(() => over.abort(), time);
    // The wait ends when the device is on a list, whether by the answer or by a command in another terminal.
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
      const decision = signal.aborted ? undefined : await this.owner?.askToAllow(nodeId, signal);
      if (decision === 'no') this.declined.add(nodeId);
      if (decision === undefined || decision === 'no') return;
      await allowDevice({ nodeId, only: decision === 'here' ? [this.bridgeName] : undefined });
      this.report({ type: 'paired', nodeId });
      const label = await this.owner?.askForLabel(AbortSignal.timeout(limits.pairing.labelQuestion));
      if (label) await labelDevice(nodeId, label);
    } catch (error) {
      this.report({ type: 'problem', problem: errorMessage(error) });
    }
  }
}
