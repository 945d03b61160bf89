import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

// Our commands have process groups of their own, so a crash or SIGKILL of this process would leave them running.
// The watchdog is a shell that reads lists of groups from a pipe, which closes when this process ends. It then ends the
// groups of the last list and, on Linux, every process whose TREE_VARIABLE starts with our pid. It runs in the
// background of a session of its own, so that whatever kills our group or our children does not kill it.
const SCRIPT = `(
  while read -r line; do groups=$line; done <&3
  [ -n "$groups" ] || exit
  marked=$(grep -lsz "^$1" /proc/[0-9]*/environ | cut -d/ -f3)
  kill -s TERM -- $groups $marked; sleep 1; kill -s KILL -- $groups $marked
) &`;

/** A command's descendants inherit this variable, so it identifies those that left its group and lost their parent. */
export const TREE_VARIABLE = 'THUNDERBOLT_PROCESS_TREE';

const guarded = new Set<number>();
let pipe: Socket | undefined;

function startWatchdog(): Socket | undefined {
  const options = { cwd: '/', env: { PATH: '/usr/bin:/bin' }, detached: true };
  const shell = spawn('/bin/sh', ['-c', SCRIPT, 'watchdog', `${TREE_VARIABLE}=${process.pid}-`], {
    ...options,
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  shell.on('error', () => {});
  return (shell.stdio?.[3] as Socket | undefined)?.on('error', () => {}).unref();
}

function sendGuardedGroups(): void {
  pipe ??= startWatchdog();
  pipe?.write(`${[...guarded].map((group) => `-${group}`).join(' ')}\n`);
}

/** Tells the watchdog to end the group if this process dies. Returns a function that withdraws the request. */
export function guardGroup(group: number): () => void {
  guarded.add(group);
  sendGuardedGroups();
  return () => {
    guarded.delete(group);
    sendGuardedGroups();
  };
}
