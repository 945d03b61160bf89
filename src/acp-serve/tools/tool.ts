import type { ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import type { SeenFiles } from '../conversation/conversation.ts';
import type { MediaPart } from '../conversation/records.ts';
import type { Need } from '../permissions.ts';
import type { Skill } from '../skills.ts';
import type { Changes } from '../workspace/changes.ts';
import { readFile } from '../workspace/files.ts';
import { peek } from '../workspace/real-path.ts';
import { isPrivateKey, KEY_SIGNATURE_LENGTH } from '../workspace/sensitive.ts';
import type { Place, Workspace } from '../workspace/workspace.ts';

export interface ToolContext {
  workspace: Workspace;
  changes: Changes;
  skills: readonly Skill[];
  seen: SeenFiles;
  signal: AbortSignal;
  /** Throws unless the action may go ahead. It can wait for the user, so check paths again afterwards. */
  permit(need: Need, shown?: { title?: string; content?: ToolCallContent[] }): Promise<void>;
}

export interface ToolResult {
  text: string;
  image?: MediaPart;
  /** Shown to the user in place of the text. */
  content?: ToolCallContent[];
}

interface ToolDefinition<Input> {
  name: string;
  kind: ToolKind;
  description: string;
  input: z.ZodType<Input>;
  title(input: Input): string;
  paths?(input: Input): (string | undefined)[];
  run(input: Input, context: ToolContext): Promise<ToolResult>;
}

export interface BoundCall {
  title: string;
  paths: string[];
  run(context: ToolContext): Promise<ToolResult>;
}

export interface Tool extends Pick<ToolDefinition<unknown>, 'name' | 'kind' | 'description' | 'input'> {
  /** Throws if the input is not valid. */
  bind(input: unknown): BoundCall;
}

/** Some models send null for an argument that they mean to leave out. */
function withoutNulls(input: unknown): unknown {
  return input instanceof Object
    ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null))
    : input;
}

export function defineTool<Input>(tool: ToolDefinition<Input>): Tool {
  return {
    ...tool,
    bind(raw) {
      const { data: input, error } = tool.input.safeParse(withoutNulls(raw));
      if (error)
        throw new UserError(
          `The arguments are not valid:\n${z.prettifyError(error)}\n`,
          'Correct them and call again.',
        );
      const paths = tool.paths?.(input).filter((path) => path !== undefined) ?? [];
      return { title: tool.title(input), paths, run: (context) => tool.run(input, context) };
    },
  };
}

export const pathArgument = z.string().describe('Relative to the workspace');

export function holdsSecrets(place: Place): boolean {
  return (
    place.hasSecretName || (peek(place.real)?.isFile() === true && isPrivateKey(readFile(place, KEY_SIGNATURE_LENGTH)))
  );
}

/** Asks before a file that may hold secrets is read, or changed in a way that could reveal it. */
export async function permitIfSecret(place: Place, { permit }: ToolContext): Promise<void> {
  if (!holdsSecrets(place)) return;
  await permit(
    { kind: 'secret', scope: `access to ${place.name}` },
    { title: `Access ${place.name}, which may hold secrets` },
  );
}

export function changedMeanwhile({ name }: Place): UserError {
  return new UserError(
    `${name} has been changed by someone else, and that change would be lost.`,
    'Read it again first.',
  );
}

/** An answer is for the file that was shown, so the path must still lead there. */
export function requireSamePlace(before: Place, now: Place): Place {
  if (before.real === now.real) return now;
  throw new UserError(`${before.name} now leads somewhere else.`, 'Nothing was done. Look again first.');
}
