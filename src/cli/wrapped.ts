import { UserError } from '../base/errors.ts';
import type { ChildOptions } from '../child/child.ts';
import { type Command, findProgram, inheritedEnvironment } from '../child/command.ts';
import { selfCommand } from '../child/self.ts';
import type { Protocol } from '../transports/channel.ts';
import type { HubFlags } from './hub/selection.ts';
import type { SandboxFlags } from './sandboxed-command.ts';

export type WrapFlags = HubFlags & SandboxFlags;

/** What a bridge runs for each connection. */
export interface Wrapped {
  child: ChildOptions;
  /** As the user knows it. */
  command: Command;
  notices: string[];
  /** Those that the command gets some other way than through `child.environment`. */
  variables?: Record<string, string>;
}

async function wrapHub(flags: WrapFlags): Promise<Wrapped> {
  if (flags.sandbox) throw new UserError('The hub sandboxes each server itself.', 'Leave out --sandbox.');
  const { server, url, sse } = flags;
  const args = [
    'mcp',
    'serve',
    ...(server ? [`--server=${server}`] : []),
    ...(url ? ['--url', url] : []),
    ...(sse ? ['--sse'] : []),
  ];
  // The hub is the one command that needs the key to the stored secrets.
  const { THUNDERBOLT_SECRET_KEY } = process.env;
  return {
    child: { command: [...selfCommand(), ...args], environment: { ...inheritedEnvironment(), THUNDERBOLT_SECRET_KEY } },
    command: ['thunderbolt', ...args],
    notices: await (await import('./hub/selection.ts')).checkHub(flags),
  };
}

/** Throws if there is nothing that could be run. */
export async function wrap(
  protocol: Protocol,
  [program, ...args]: readonly string[],
  flags: WrapFlags,
): Promise<Wrapped> {
  const { sandbox, env, allowPath, readPath, network, server, url, sse } = flags;
  if (!sandbox && (env || allowPath || readPath || !network)) {
    throw new UserError('--env, --allow-path, --read-path and --no-network describe a sandbox.', 'Add --sandbox.');
  }
  if (program === undefined && protocol === 'mcp') return wrapHub(flags);
  if (program === undefined) {
    throw new UserError(
      'There is no command to bridge.',
      'Put the command after "--", such as: -- thunderbolt acp serve',
    );
  }
  if (server || url || sse) {
    throw new UserError('--server and --url stand in place of a command.', 'Give one or the other.');
  }
  findProgram(program);
  const command: Command = [program, ...args];
  if (sandbox) return (await import('./sandboxed-command.ts')).wrapInSandbox(command, flags);
  return { child: { command, environment: inheritedEnvironment() }, command, notices: [] };
}
