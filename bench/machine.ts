import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import which from 'which';

export type Program = ChildProcessWithoutNullStreams;

export const ROOT = resolve(import.meta.dirname, '..');
export const SCRATCH = mkdtempSync(join(tmpdir(), 'tb-bench-'));
export const NODE = process.execPath;

/** The builds to compare. The executable is there after `npm run build:binary`. */
export const BUILDS: Record<string, string[]> = {
  node: [NODE, join(ROOT, 'dist/thunderbolt.cjs')],
  ...(existsSync(join(ROOT, 'release/thunderbolt')) && { binary: [join(ROOT, 'release/thunderbolt')] }),
};
export const SERVER = [NODE, join(ROOT, 'bench/programs/server.mjs')];
export const EVERYTHING = [
  NODE,
  join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js'),
  'stdio',
];

export const findTool = (name: string): string | null => which.sync(name, { nothrow: true });

let homes = 0;
export const freshHome = (): string => join(SCRATCH, `home-${homes++}`);

/** The same bare environment for every side. Extra CA certificates alone would add 45 ms to each start of Node. */
function environment(home: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    HOME: SCRATCH,
    THUNDERBOLT_HOME: home,
    THUNDERBOLT_IROH_RELAY_URL: 'off',
    THUNDERBOLT_CLOUD_URL: 'http://127.0.0.1:9/v1',
  };
}

const running = new Set<Program>();
process.on('exit', () => {
  for (const { pid = 0 } of running) process.kill(-pid, 'SIGKILL');
  rmSync(SCRATCH, { recursive: true, force: true });
});

export function start([program = '', ...args]: string[], home = freshHome(), cwd = SCRATCH): Program {
  const child = spawn(program, args, { env: environment(home), cwd, detached: true });
  running.add(child);
  child.on('exit', () => running.delete(child));
  child.stdin.on('error', () => {});
  return child;
}

export async function stop(child: Program): Promise<void> {
  if (!running.has(child)) return;
  process.kill(-(child.pid ?? 0), 'SIGTERM');
  await once(child, 'exit');
}

export function run([program = '', ...args]: string[], home: string, cwd = SCRATCH): string {
  return execFileSync(program, args, {
    env: environment(home),
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 1 << 28,
  });
}

/** The first match in a program's output. What it prints after that is read and dropped. */
export function printed(child: Program, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = '';
    const look = (chunk: Buffer): void => {
      text += chunk;
      const [match] = pattern.exec(text) ?? [];
      if (match === undefined) return;
      for (const stream of [child.stdout, child.stderr]) stream.off('data', look).resume();
      resolve(match);
    };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', look);
    child.once('close', () => reject(new Error(`${child.spawnargs.join(' ')} ended: ${text}`)));
  });
}

/** In milliseconds, over all of the process's threads but none of its children. */
export function cpuTime({ pid }: Program): number {
  const threads = readdirSync(`/proc/${pid}/task`);
  const nanoseconds = (thread: string): number =>
    existsSync(`/proc/${pid}/task/${thread}`)
      ? Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10)
      : 0;
  return threads.reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}

/** In megabytes: now, or at its peak. */
export function memory({ pid }: Program, kind: 'VmRSS' | 'VmHWM' = 'VmRSS'): number {
  return Number(new RegExp(`${kind}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1000;
}
