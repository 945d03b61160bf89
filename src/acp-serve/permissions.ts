import type { PermissionOption, SessionMode } from '@agentclientprotocol/sdk';
import { UserError } from '../base/errors.ts';

export const MODES = [
  { id: 'ask', name: 'Ask', description: 'Asks before each change' },
  { id: 'accept-edits', name: 'Accept edits', description: 'Changes files in the workspace without asking' },
  { id: 'read-only', name: 'Read only', description: 'Changes nothing' },
] as const satisfies SessionMode[];

export type Mode = (typeof MODES)[number]['id'];

export interface Need {
  kind: 'change' | 'secret' | 'fetch';
  /** What an "always" answer covers. Completes "Always allow …". */
  scope: string;
}

/** Puts the options to the user, and gives the id of the chosen one. */
export type Ask = (options: PermissionOption[]) => Promise<string | undefined>;

function optionsFor({ scope }: Need): PermissionOption[] {
  const names: Record<PermissionOption['kind'], string> = {
    allow_once: 'Allow',
    allow_always: `Always allow ${scope}`,
    reject_once: 'Reject',
    reject_always: `Always reject ${scope}`,
  };
  return Object.entries(names).map(([kind, name]) => ({
    optionId: kind,
    kind: kind as PermissionOption['kind'],
    name,
  }));
}

/** Decides whether an action needs the user's permission, and asks. No answer opens a path that `Workspace` refuses. */
export class Permissions {
  private readonly alwaysAnswers = new Map<string, boolean>();

  constructor(
    private readonly mode: () => Mode,
    private readonly skipAsking: boolean,
  ) {}

  requireWritable(): void {
    if (this.mode() === 'read-only') throw new UserError('This session is read-only.', 'Describe the change instead.');
  }

  /** Throws unless the action may go ahead. */
  async require(need: Need, ask: Ask): Promise<void> {
    if (need.kind === 'change') this.requireWritable();
    const isImplied = this.skipAsking || (need.kind === 'change' && this.mode() === 'accept-edits');
    const isAllowed = this.alwaysAnswers.get(need.scope) ?? (isImplied || (await this.putToUser(need, ask)));
    if (!isAllowed) throw new UserError('The user did not allow this.', 'Do not try another way to the same end.');
    // The mode may have changed while the question was open.
    if (need.kind === 'change') this.requireWritable();
  }

  private async putToUser(need: Need, ask: Ask): Promise<boolean> {
    const answer = await ask(optionsFor(need));
    const isAllowed = answer === 'allow_once' || answer === 'allow_always';
    if (answer === 'allow_always' || answer === 'reject_always') this.alwaysAnswers.set(need.scope, isAllowed);
    return isAllowed;
  }
}
