import { type ChildProcess, execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { limits } from '../base/limits.ts';
import { within } from '../base/wait.ts';
import { type Command, findProgram } from './command.ts';

/** How long taskkill may take, in milliseconds. */
const TASKKILL_TIME = 10_000;

const RUNS_WITHOUT_INTERPRETER = /\.(?:exe|com|cmd|bat)$/i;
/** Captures `node` from both `#!/usr/bin/env node` and `#!/usr/bin/node`. */
const SHEBANG = /^#! *(?:\S*\/env +)?(?:\S*\/)?(\S+)/;

const systemProgram = (name: string): string => join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name);

/**
 * The command with nothing left for cross-spawn to look up, since it tries the current directory first: for the
 * program, for a script's interpreter, and for the cmd.exe that runs a batch file.
 */
export function resolveForWindows([name, ...args]: Command, path: string | undefined): Command {
  // cross-spawn takes the path of cmd.exe from this variable alone, and editors start servers without it.
  process.env.ComSpec ||= systemProgram('cmd.exe');
  const program = findProgram(name, path);
  if (RUNS_WITHOUT_INTERPRETER.test(program)) return [program, ...args];
  const [, interpreter] = SHEBANG.exec(readFileSync(program, 'utf8')) ?? [];
  return interpreter ? [findProgram(interpreter, path), program, ...args] : [program, ...args];
}

/** Ends a command and its descendants by force: Windows has no process groups to signal, and no SIGTERM. */
export async function killWindowsTree(leader: ChildProcess, exited: Promise<unknown>): Promise<void> {
  // taskkill traces the tree from a running process, and the pid of one that has exited may already be another's.
  if (leader.exitCode !== null || leader.signalCode !== null) return;
  const args = ['/pid', String(leader.pid), '/t', '/f'];
  await new Promise((finished) => {
    execFile(systemProgram('taskkill.exe'), args, { timeout: TASKKILL_TIME, windowsHide: true }, finished);
  });
  // Where taskkill fails or a policy forbids it, at least the command itself ends.
  leader.kill();
  await within(limits.child.afterSigkill, exited);
}
