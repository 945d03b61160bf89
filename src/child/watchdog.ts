import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

// Our commands have process groups of their own, so a crash or SIGKILL of this process would leave them running.
// A small shell holds the other end of a pipe, remembers the last list of groups that came through it, and ends those
// when the pipe closes. It detaches itself, to be out of the way of whatever ends us.
const SCRIPT = `(
  while read -r line; do groups=$line; done <&3
  [ -n "$groups" ] || exit
  marked=$(grep -lsz "^$1" /proc/[0-9]*/environ | cut -d/ -f3)
  kill -s TERM -- $groups $marked; sleep 1; kill -s KILL -- $groups $marked
) &`;

/** Descendants inherit this variable, which finds even those that have left the group and lost their parent. */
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

function report(): void {
  pipe ??= startWatchdog();
  pipe?.write(`${[...guarded].map((group) => `-${group}`).join(' ')}\n`);
}

/** Has the group ended if this process dies first. Returns a function that calls that off. */
export function guardGroup(group: number): () => void {
  if (process.platform === 'win32') return () => {};
  guarded.add(group);
  report();
  return () => {
    guarded.delete(group);
    report();
  };
}
