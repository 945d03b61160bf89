import type { ChildOptions } from '../child/child.ts';
import { type Command, findProgram, inheritedEnvironment } from '../child/command.ts';
import { selfCommand } from '../child/self.ts';
import type { HubSelection } from '../hub/selection.ts';
import { hubOptions, type TargetConfig } from './config.ts';

/** What a bridge runs, checked and ready to start. */
export interface Target {
  child: ChildOptions;
  /** As the user knows it. */
  command: Command;
  /** What the owner should know about it. */
  notices: string[];
}

async function prepareHub(selection: HubSelection): Promise<Target> {
  const args = ['mcp', 'serve', ...hubOptions(selection)];
  // The hub is the one command that needs the key to the stored secrets.
  const { THUNDERBOLT_SECRET_KEY } = process.env;
  return {
    child: { command: [...selfCommand(), ...args], environment: { ...inheritedEnvironment(), THUNDERBOLT_SECRET_KEY } },
    command: ['thunderbolt', ...args],
    notices: await (await import('../hub/selection.ts')).checkHub(selection),
  };
}

/** Throws if there is nothing that could be run. */
export async function prepareTarget(config: TargetConfig): Promise<Target> {
  if (config.kind === 'hub') return prepareHub(config);
  const { command, sandbox } = config;
  const [name, ...args] = command;
  // Looked up once, so that a file which appears later cannot take the program's place.
  const program = findProgram(name);
  if (sandbox) return { command, ...(await import('./sandboxed-target.ts')).putInSandbox(command, sandbox) };
  return { child: { command: [program, ...args], environment: inheritedEnvironment() }, command, notices: [] };
}
