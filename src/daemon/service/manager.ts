import { execa } from 'execa';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { findProgram } from '../../child/command.ts';

export interface Service {
  name: string;
  command: readonly string[];
  directory: string;
  /** No secrets: these go into the service's file. */
  environment: Record<string, string>;
}

/** systemd or launchd, for the current user. */
export interface ServiceManager {
  folder(): string;
  /** What stands before and after a service's name in the name of its file. */
  affixes: [prefix: string, suffix: string];
  render(service: Service): string;
  /** Starts the service now, in place of one that runs, and at each login. */
  start(name: string, file: string): Promise<void>;
  restart(name: string, file: string): Promise<void>;
  stop(name: string): Promise<void>;
}

export async function runManager(program: string, ...args: string[]): Promise<void> {
  const { failed, stderr, code } = await execa(findProgram(program), args, {
    reject: false,
    timeout: limits.control.serviceManager,
  });
  if (!failed) return;
  throw new UserError(
    `\`${program} ${args.join(' ')}\` failed (${stderr?.trim() || code}).`,
    'Run this again from a login session of your own user.',
  );
}
