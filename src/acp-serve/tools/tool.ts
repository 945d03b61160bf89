import type { ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import type { SeenFiles } from '../conversation/conversation.ts';
import type { MediaPart } from '../conversation/records.ts';
import type { Need } from '../permissions.ts';
import type { Skill } from '../skills.ts';
import type { Changes } from '../workspace/changes.ts';
import type { Workspace } from '../workspace/workspace.ts';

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
      if (error) {
        throw new UserError(
          `The arguments are not valid:\n${z.prettifyError(error)}\n`,
          'Correct them and call again.',
        );
      }
      const paths = tool.paths?.(input).filter((path) => path !== undefined) ?? [];
      return { title: tool.title(input), paths, run: (context) => tool.run(input, context) };
    },
  };
}

export const pathArgument = z.string().describe('Relative to the workspace');
