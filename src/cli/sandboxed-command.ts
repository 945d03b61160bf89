import { createHash } from 'node:crypto';
import { UserError } from '../base/errors.ts';
import { isWithin } from '../base/paths.ts';
import type { Command } from '../child/command.ts';
import { grantedPaths } from '../child/sandbox/mounts.ts';
import { findNamedPaths } from '../child/sandbox/named-paths.ts';
import { ambientVariables, requireBubblewrap, sandboxed } from '../child/sandbox/sandbox.ts';
import { realHome } from '../child/sandbox/system.ts';
import { statePath } from '../state/paths.ts';
import { readVariables } from './variables.ts';
import type { Wrapped } from './wrapped.ts';

export interface SandboxFlags {
  sandbox?: boolean;
  env?: string[];
  allowPath?: string[];
  readPath?: string[];
  network: boolean;
}

export function wrapInSandbox(command: Command, flags: SandboxFlags): Wrapped {
  const bubblewrap = requireBubblewrap('leave out --sandbox');
  const [allowed, readOnly] = [grantedPaths(flags.allowPath), grantedPaths(flags.readPath)];
  const directory = process.cwd();
  if (isWithin(directory, realHome()) && ![...allowed, ...readOnly].includes(directory)) {
    throw new UserError(
      'The sandbox can write to the launch directory, and this one holds your home.',
      "Start it in a project's folder.",
    );
  }
  const named = findNamedPaths(command, directory, readOnly);
  const isElsewhere = (path: string): boolean => !isWithin(directory, path);
  const writable = [
    ...(readOnly.includes(directory) ? [] : [directory]),
    ...allowed,
    ...named.writable.filter(isElsewhere),
  ];
  const readable = [...readOnly, ...named.readable.filter(isElsewhere)];
  const home = statePath(
    'homes',
    `bridge-${createHash('sha256')
      .update([directory, ...command].join('\0'))
      .digest('hex')
      .slice(0, 16)}`,
  );
  const variables = { ...ambientVariables(), ...readVariables(flags.env) };
  return {
    child: sandboxed(bubblewrap, named.command, variables, {
      home,
      writable,
      readable,
      network: flags.network,
      directory,
    }),
    command,
    variables,
    notices: [
      ...writable.map((path) => `The sandbox can write ${path}`),
      ...readable.map((path) => `The sandbox can read ${path}`),
    ],
  };
}
