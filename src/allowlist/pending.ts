import { errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import { readJson, writeJson } from '../state/json-file.ts';
import { withLock } from '../state/lock.ts';
import { statePath } from '../state/paths.ts';
import type { NodeId } from '../tickets/node-id.ts';

export interface Knock {
  nodeId: NodeId;
  bridge: string;
  at: number;
}

const pendingPath = (): string => statePath('iroh', 'pending.json');

/** The newest knock of each device, newest first, within the limits of number and age. */
function bounded(knocks: readonly Knock[]): Knock[] {
  const newest = new Map(knocks.toSorted((a, b) => a.at - b.at).map((knock) => [knock.nodeId, knock]));
  return [...newest.values()]
    .filter(({ at }) => Date.now() - at < limits.pairing.knockAge)
    .sort((a, b) => b.at - a.at)
    .slice(0, limits.pairing.knocks);
}

export function readKnocks(): Knock[] {
  return bounded(readJson<{ knocks: Knock[] }>(pendingPath(), { knocks: [] }, 'Delete it.').knocks);
}

/** Notes the devices that a bridge refused. However many come, it writes once a second. */
export class KnockRecorder {
  private unsaved: Knock[] = [];
  private isSaving = false;
  private lastProblem = '';

  constructor(
    private readonly bridge: string,
    private readonly onProblem: (problem: string) => void,
  ) {}

  note(nodeId: NodeId): void {
    this.unsaved = bounded([...this.unsaved, { nodeId, bridge: this.bridge, at: Date.now() }]);
    if (!this.isSaving) void this.save();
  }

  private async save(): Promise<void> {
    this.isSaving = true;
    while (this.unsaved.length > 0) {
      const fresh = this.unsaved.splice(0);
      try {
        await withLock('pending', () => writeJson(pendingPath(), { knocks: bounded([...readKnocks(), ...fresh]) }));
      } catch (error) {
        if (errorMessage(error) !== this.lastProblem) this.onProblem(errorMessage(error));
        this.lastProblem = errorMessage(error);
      }
      await delay(limits.pairing.betweenWrites);
    }
    this.isSaving = false;
  }
}
