import { createHash } from 'node:crypto';
import { UserError } from '../base/errors.ts';
import { isWithin } from '../base/paths.ts';
import type { ChildOptions } from '../child/child.ts';
import type { Command } from '../child/command.ts';
import { grantedPaths } from '../child/sandbox/mounts.ts';
import { findNamedPaths } from '../child/sandbox/named-paths.ts';
import { ambientVariables, requireBubblewrap, sandboxed } from '../child/sandbox/sandbox.ts';
import { realHome } from '../child/sandbox/system.ts';
import { statePath } from '../state/paths.ts';
import type { SandboxConfig } from './config.ts';

/** The same command in the same directory gets the same home again. */
function sandboxHome(directory: string, command: Command): string {
  const digest = createHash('sha256').update([directory, ...command].join('\0'));
  return statePath('homes', `bridge-${digest.digest('hex').slice(0, 16)}`);
}

/** Confines a bridge's command to the launch directory and the paths that the user names. */
export function putInSandbox(command: Command, config: SandboxConfig): { child: ChildOptions; notices: string[] } {
  const bubblewrap = requireBubblewrap('leave out --sandbox');
  const allowed = grantedPaths(config.allowPaths);
  const readOnly = grantedPaths(config.readPaths);
  const directory = process.cwd();
  const isGrantedByName = allowed.includes(directory) || readOnly.includes(directory);
  if (isWithin(directory, realHome()) && !isGrantedByName) {
    throw new UserError(
      'The sandbox can write to the launch directory, and this one holds your home.',
      "Start it in a project's folder.",
    );
  }
  const named = findNamedPaths(command, directory, readOnly);
  const isElsewhere = (path: string): boolean => !isWithin(directory, path);
  const writable = [...allowed, ...named.writable.filter(isElsewhere)];
  if (!readOnly.includes(directory)) writable.unshift(directory);
  const readable = [...readOnly, ...named.readable.filter(isElsewhere)];
  const sandbox = { home: sandboxHome(directory, command), writable, readable, network: config.network, directory };
  return {
    child: sandboxed(bubblewrap, named.command, { ...ambientVariables(), ...config.variables }, sandbox),
    notices: [
      ...writable.map((path) => `The sandbox can write ${path}`),
      ...readable.map((path) => `The sandbox can read ${path}`),
    ],
  };
}
