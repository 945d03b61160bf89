import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { Inbox } from './inbox.ts';

export const ROOT = resolve(import.meta.dirname, '../..');
/** The built CLI. THUNDERBOLT_TEST_CLI names another build of it, such as an installed one. */
export const CLI = process.env.THUNDERBOLT_TEST_CLI
  ? [process.env.THUNDERBOLT_TEST_CLI]
  : [process.execPath, join(ROOT, 'dist/thunderbolt.cjs')];

export const fixture = (name: string, ...args: string[]) => [
  process.execPath,
  join(ROOT, 'test/fixtures', name),
  ...args,
];
export const realServer = (name: string, ...args: string[]) => [
  process.execPath,
  join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
  ...args,
];

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tb-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export interface RunOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string | Buffer;
}

/** A started program, which ends with the test at the latest. */
export class Running {
  child: ChildProcessWithoutNullStreams;
  stdout = new Inbox<string>();
  stderr = new Inbox<string>();
  exited: Promise<{ code: number | null; stdout: string; stderr: string }>;

  constructor([program, ...args]: string[], { env, cwd, input }: RunOptions) {
    this.child = spawn(program, args, { env, cwd });
    this.child.stdin.on('error', () => {});
    if (input !== undefined) this.child.stdin.end(input);
    for (const name of ['stdout', 'stderr'] as const) {
      createInterface(this.child[name]).on('line', (line) => this[name].push(line));
    }
    this.exited = new Promise((done) => {
      this.child.on('close', (code) => {
        const [stdout, stderr] = [this.stdout.items.join('\n'), this.stderr.items.join('\n')];
        for (const inbox of [this.stdout, this.stderr]) inbox.end(() => `exit ${code}\n${stderr}`);
        done({ code, stdout, stderr });
      });
    });
    onTestFinished(async () => void (await this.stop()));
  }

  stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.child.kill(signal);
    return this.exited;
  }

  /** The first JSON log record that matches. */
  async logged(matches: RegExp) {
    return JSON.parse(await this.stderr.find((line) => matches.test(line)));
  }
}

/** One user's computer: a state folder of its own, and nothing of the environment that runs the tests. */
export class Machine {
  /** How thunderbolt is started here. */
  cli = CLI;
  folder = scratchFolder();
  home = join(this.folder, 'state');
  env: Record<string, string> = {
    PATH: process.env.PATH ?? '',
    HOME: this.folder,
    THUNDERBOLT_HOME: this.home,
    THUNDERBOLT_IROH_RELAY_URL: 'off',
    THUNDERBOLT_CLOUD_URL: 'http://127.0.0.1:9/v1',
  };

  /** Leaves only that folder on PATH, with Node in it for the first line of an installed CLI. */
  limitPathTo(folder: string) {
    this.env.PATH = join(this.folder, folder);
    symlinkSync(process.execPath, join(this.env.PATH, 'node'));
  }

  start(args: string[], options: RunOptions = {}) {
    return new Running([...this.cli, ...args], { cwd: this.folder, ...options, env: { ...this.env, ...options.env } });
  }

  run(args: string[], options: RunOptions = {}) {
    return this.start(args, { input: '', ...options }).exited;
  }

  async json(...args: string[]) {
    const { code, stdout, stderr } = await this.run([...args, '--json']);
    if (code !== 0) throw new Error(`exit ${code}: ${stderr}`);
    return JSON.parse(stdout);
  }
}
