import { spawnSync } from 'node:child_process';
import { limits } from '../../base/limits.ts';
import { tryFindProgram } from '../command.ts';

/** What every sandbox has: namespaces of its own, no privileges, no terminal, and an end when its parent ends. */
export const ISOLATION = [
  '--unshare-all',
  '--cap-drop',
  'ALL',
  '--new-session',
  '--die-with-parent',
  '--proc',
  '/proc',
  '--dev',
  '/dev',
];

export type Bubblewrap = { path: string } | { problem: string; remedy: string };

/** Finds bubblewrap and runs it, since it can be installed and still be denied its namespaces. */
export function probeBubblewrap(): Bubblewrap {
  if (process.platform !== 'linux') {
    return { problem: 'The sandbox needs Linux.', remedy: 'Run it in a Linux machine or container' };
  }
  const path = tryFindProgram('bwrap');
  if (!path) return { problem: 'bubblewrap (bwrap) is not installed.', remedy: 'Install the bubblewrap package' };
  const { status, stderr } = spawnSync(path, ['--ro-bind', '/', '/', ...ISOLATION, '/bin/sh', '-c', ':'], {
    encoding: 'utf8',
    timeout: limits.child.probe,
  });
  if (status === 0) return { path };
  return {
    problem: `${path} does not work here (${stderr?.trim() || `exit code ${status}`}).`,
    remedy: 'Allow it unprivileged user namespaces (on Ubuntu 24.04, with an AppArmor profile for bwrap)',
  };
}
