import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  hasInEnvironment(text: string): boolean;
}

/** Empty for a process that has just ended, or is another user's. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function readStat(pid: string): { state: string; parent: number; group: number; startedAt: number } {
  const stat = readProc(pid, 'stat');
  // The fields follow the program's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { state: fields[0] ?? '', parent: Number(fields[1]), group: Number(fields[2]), startedAt: Number(fields[19]) };
}

/** Processes older than this one are none of ours, and reading about them once is enough. */
let elders = new Set<string>();

function listFromProc(): ProcessEntry[] {
  const ownStart = readStat('self').startedAt;
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  elders = new Set(pids.filter((pid) => elders.has(pid)));
  return pids.flatMap((pid) => {
    if (elders.has(pid)) return [];
    const { state, parent, group, startedAt } = readStat(pid);
    if (startedAt < ownStart) elders.add(pid);
    if (!(startedAt >= ownStart) || state === 'Z') return [];
    return { pid: Number(pid), parent, group, hasInEnvironment: (text) => readProc(pid, 'environ').includes(text) };
  });
}

function listFromPs(): ProcessEntry[] {
  const table = execFileSync('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,stat='], { encoding: 'utf8' });
  return [...table.matchAll(/^\s*(\d+)\s+(\d+)\s+(\d+)\s+[^Z\s]/gm)].map(([, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    hasInEnvironment: () => false,
  }));
}

/** The living processes that could descend from this one. */
export const listProcesses: () => ProcessEntry[] = process.platform === 'linux' ? listFromProc : listFromPs;
