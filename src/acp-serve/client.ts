import type { AgentContext, PermissionOption, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { unlessAborted } from '../base/wait.ts';
import { spokenUpdate } from './conversation/updates.ts';

/** The client, as one session talks to it. */
export class Client {
  constructor(
    private readonly connection: AgentContext,
    private readonly sessionId: string,
  ) {}

  /** Sends an update. A failure is ignored, because a closed connection already cancels the turn. */
  show(update: SessionUpdate): Promise<void> {
    return this.connection.notify('session/update', { sessionId: this.sessionId, update }).catch(() => {});
  }

  say(text: string): Promise<void> {
    return this.show(spokenUpdate('text', text));
  }

  /** A remark of the agent's own among the model's words. */
  remark(text: string): Promise<void> {
    return this.say(`\n\n_${text}_\n\n`);
  }

  /** The id of the chosen option; `undefined` for a cancellation, an error or a malformed answer. */
  async ask(toolCall: ToolCallUpdate, options: PermissionOption[], signal: AbortSignal): Promise<string | undefined> {
    const question = this.connection.request('session/request_permission', {
      sessionId: this.sessionId,
      toolCall,
      options,
    });
    const answer = await unlessAborted(signal, question).catch(() => undefined);
    return answer?.outcome?.outcome === 'selected' ? answer.outcome.optionId : undefined;
  }
}
