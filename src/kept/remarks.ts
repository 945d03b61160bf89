import { plural, truncate } from '../base/text.ts';

// All that the bridge itself says in a chat.

const LONGEST_PROBLEM = 2000;

const STOP_REASONS: Record<string, string> = {
  end_turn: 'That turn finished.',
  cancelled: 'That turn was cancelled.',
  max_tokens: "That turn ended at the model's limit of tokens.",
  max_turn_requests: "That turn ended at the agent's limit of requests.",
  refusal: 'That turn ended with a refusal.',
};

export const remarks = {
  away: 'While you were away:',
  nothingMissed: 'You have missed nothing.',
  retry: 'This message had already arrived, so it was not run again. Send it once more to run it again.',
  notKept: 'What that turn said is no longer kept.',
  takenOver: 'Another connection has taken this conversation over. The turn goes on there.',
  heldElsewhere: 'This conversation is open on another connection. Send your message again to move it here.',
  notOpenHere: 'That session is not open on this connection. Resume or load it first.',
  cannotAsk: 'The agent has a question, and this client has ended its input. Resume the session to answer it.',
  tooManyQueued: 'Too many messages are waiting for the running turn. Cancel it, or wait until it ends.',
  noBatch: 'This connection shares an agent, and cannot send it a batch.',
  noClient: 'No reply: the client is not connected.',
  loadedDuringTurn: 'A turn is running, so the history cannot be shown yet. Send /catchup to follow that turn.',
  stoppedByOwner: 'That turn was stopped on the host.',
  lostInCrash: 'That turn was cut off when the bridge ended.',
  disconnected: (reason: string): string => `This connection has ended: ${reason}.`,
  stopped: (stopReason: unknown): string =>
    Object.entries(STOP_REASONS).find(([reason]) => reason === stopReason)?.[1] ?? 'That turn ended.',
  failed: (problem: string): string => `That turn failed. ${truncate(problem, LONGEST_PROBLEM)}`,
  gap: (updates: number, characters: number): string => {
    const parts = [
      updates > 0 && plural(updates, 'update'),
      characters > 0 && `${plural(characters, 'character')} of text`,
    ];
    return `That turn was too long to keep whole. Left out from its start: ${parts.filter(Boolean).join(' and ')}.`;
  },
} as const;

/** A remark as a paragraph of Markdown in italics. It can quote an agent, whose text must stay text. */
export function asParagraph(remark: string, isFirst: boolean): string {
  const plain = remark
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[\\`*_[\]<>$~&]/g, '\\$&');
  return `${isFirst ? '' : '\n\n'}*${plain}*\n\n`;
}

export const CATCH_UP = { name: 'catchup', description: 'Show what you missed, without prompting the agent' };
