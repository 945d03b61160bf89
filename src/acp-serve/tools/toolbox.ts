import type { JSONSchema7, LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import * as z from 'zod/v4';
import { list } from './list.ts';
import { read } from './read.ts';
import { move, remove } from './rearrange.ts';
import { glob, grep } from './search.ts';
import { skill } from './skill.ts';
import type { Tool } from './tool.ts';
import { webfetch } from './webfetch.ts';
import { edit, write } from './write.ts';

export const TOOLS: readonly Tool[] = [read, list, glob, grep, write, edit, move, remove, webfetch, skill];

export const isChanging = ({ kind }: Tool): boolean => kind === 'edit' || kind === 'move' || kind === 'delete';

/** The same in every mode, since a change to the tools would void the provider's prompt cache. */
export const TOOL_DECLARATIONS: LanguageModelV3FunctionTool[] = TOOLS.map(({ name, description, input }) => {
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: 'input', target: 'draft-7' });
  return { type: 'function', name, description, inputSchema: schema as JSONSchema7 };
});
