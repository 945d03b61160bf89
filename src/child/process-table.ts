import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  hasInEnvironment(text: string): boolean;
  /** Asks anew about this one process, which is far cheaper than listing them all. */
  isRunning(): boolean;
}

interface Stat {
  /** False for a zombie too: without an init process, as in many containers, an orphan stays one for ever. */
  isRunning: boolean;
  parent: number;
  group: number;
  startedAt: number;
}

/** Sends a signal to a process, or with a negative id to a group. False if it has ended, or is another user's. */
export function trySignal(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

/** Empty for a process that has just ended, or is another user's. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function readStat(pid: string): Stat {
  const stat = readProc(pid, 'stat');
  // The fields follow the program's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return {
    isRunning: stat !== '' && fields[0] !== 'Z',
    parent: Number(fields[1]),
    group: Number(fields[2]),
    startedAt: Number(fields[19]),
  };
}

// Nothing is remembered from one listing to the next, because a pid may pass to a new process in between.
function listFromProc(): ProcessEntry[] {
  const ownStart = readStat('self').startedAt;
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const { isRunning, parent, group, startedAt } = readStat(pid);
    if (!isRunning || startedAt < ownStart) return [];
    return {
      pid: Number(pid),
      parent,
      group,
      hasInEnvironment: (text) => readProc(pid, 'environ').includes(text),
      isRunning: () => readStat(pid).isRunning,
    };
  });
}

function listFromPs(): ProcessEntry[] {
  const table = execFileSync('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,stat='], { encoding: 'utf8' });
  return [...table.matchAll(/^\s*(\d+)\s+(\d+)\s+(\d+)\s+[^Z\s]/gm)].map(([, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    hasInEnvironment: () => false,
    isRunning: () => trySignal(Number(pid), 0),
  }));
}

/** The running processes that could descend from this one. */
export const listProcesses: () => ProcessEntry[] = process.platform === 'linux' ? listFromProc : listFromPs;
