import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { putFiles } from './agent.ts';
import { CLI, scratchFolder } from './machine.ts';
import { call } from './model.ts';
import { type FileTools, startScriptModel } from './script-model.ts';
import { scriptedAgent } from './scripted.ts';

/** An agent that plays scripts, and the means to see what it did. */
export interface AgentUnderTest {
  command: string[];
  cwd?: string;
  env?: Record<string, string>;
  ran(): string[];
  waits(name: string): Promise<unknown>;
  letPass(name: string): void;
  /** Whether what `ask <name>` asks for has been done. */
  hasDone(name: string): boolean;
  /** Checks that its latest turn ran in a conversation of exactly these prompts, with their tool calls. */
  expectHistory(prompts: string[]): void;
}

export async function scripted(): Promise<AgentUnderTest> {
  const agent = scriptedAgent();
  return {
    ...agent,
    hasDone: () => agent.received().some(({ result }) => result?.outcome?.optionId === 'allow_once'),
    expectHistory(prompts) {
      expect(agent.ran()).toEqual(prompts);
      expect(new Set(agent.prompts().map(({ params }) => params.sessionId)).size).toBe(1);
    },
  };
}

/** All of a real agent but its command: a workspace, and a model that works there. */
export async function withModel(toolsIn: (workspace: string) => FileTools) {
  const cwd = scratchFolder();
  putFiles(cwd, { a: 'Text of a.\n', b: 'Text of b.\n' });
  const model = await startScriptModel(toolsIn(cwd));
  const { ran, waits, letPass } = model;
  return {
    cwd,
    model,
    ran,
    waits,
    letPass,
    hasDone: (name: string) =>
      existsSync(join(cwd, name)) && readFileSync(join(cwd, name), 'utf8') === `Written to ${name}.\n`,
    expectHistory(prompts: string[]) {
      const results = [...prompts.join('; ').matchAll(/(call|ask) (\w+)/g)].map(([, verb, name]) =>
        expect.stringContaining(verb === 'call' ? `Text of ${name}.` : name),
      );
      expect(model.remembered()).toEqual({ prompts, results });
    },
  };
}

export async function acpServe() {
  const agent = await withModel(() => ({
    read: (path) => call('read', { path }),
    write: (path, content) => call('write', { path, content }),
  }));
  return { ...agent, command: [...CLI, 'acp', 'serve', ...agent.model.flags] };
}
