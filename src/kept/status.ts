import type { NodeId } from '../tickets/node-id.ts';
import { nodeIdOf } from '../transports/channel.ts';
import type { Conversation } from './conversation.ts';
import type { Turn } from './turn.ts';

export interface KeptTurnStatus {
  id: string;
  state: 'queued' | 'working' | 'waiting' | 'finished';
  nodeId: NodeId | undefined;
  label: string | undefined;
  pid: number | undefined;
  startedAt: number;
}

function stateOf({ state }: Turn, { questions }: Conversation): KeptTurnStatus['state'] {
  if (state.name !== 'running') return state.name;
  return questions.isWaiting ? 'waiting' : 'working';
}

/** The turns that their clients have missed some of. */
export function describeKeptTurns(conversations: readonly Conversation[]): KeptTurnStatus[] {
  return conversations.flatMap((conversation) =>
    conversation.turns.missed.flatMap((turn) => {
      const { id, origin, startedAt } = turn;
      if (!origin || !turn.hasContent) return [];
      const pid = conversation.agent?.process.pid;
      return {
        id,
        state: stateOf(turn, conversation),
        nodeId: nodeIdOf(origin.proof),
        label: origin.label,
        pid,
        startedAt,
      };
    }),
  );
}
