import type { Readable, Writable } from 'node:stream';
import { execa } from 'execa';
import type { Command } from './command.ts';
import { ProcessTree, TREE_VARIABLE } from './process-tree.ts';

export interface Exit {
  code: number | undefined;
  /** Completes "The command …". */
  description: string;
}

export interface ChildOptions {
  command: Command;
  /** The whole environment. */
  environment: NodeJS.ProcessEnv;
  directory?: string;
  /** Gets stderr line by line. Without it, the child shares ours. */
  onErrorLine?: (line: string, pid: number | undefined) => void;
}

export interface Child {
  readonly pid: number | undefined;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly exited: Promise<Exit>;
  /** Ends the command and everything that it started. */
  stop(): Promise<void>;
}

const LONGEST_ERROR_LINE = 16 * 1024;

function forEachLine(stream: Readable, onLine: (line: string) => void): void {
  let unfinished = '';
  const report = (line: string): void => void (line.trim() && onLine(line.slice(0, LONGEST_ERROR_LINE).trimEnd()));
  stream.setEncoding('utf8').on('data', (text: string) => {
    const lines = (unfinished + text).split('\n');
    unfinished = (lines.pop() ?? '').slice(0, LONGEST_ERROR_LINE);
    lines.forEach(report);
  });
  stream.on('end', () => report(unfinished));
}

export function startChild({ command: [program, ...args], environment, directory, onErrorLine }: ChildOptions): Child {
  const mark = `${process.pid}-${Math.random().toString(36).slice(2)}`;
  const subprocess = execa(program, args, {
    cwd: directory,
    env: { ...environment, [TREE_VARIABLE]: mark },
    extendEnv: false,
    stdio: ['pipe', 'pipe', onErrorLine ? 'pipe' : 'inherit'],
    buffer: false,
    reject: false,
    // Its own process group, which can be signalled as a whole and which Ctrl-C in our terminal does not reach.
    detached: process.platform !== 'win32',
  });
  const { pid, stdin, stdout, stderr } = subprocess;
  stdin.on('error', () => {});
  // Node and execa both discard output that nobody listens for, and a spare has no reader yet.
  stdout.on('readable', () => {});
  if (onErrorLine && stderr) forEachLine(stderr, (line) => onErrorLine(line, pid));

  const exited = new Promise<Exit>((resolve) => {
    if (pid === undefined) {
      void subprocess.then(({ code }) => resolve({ code: undefined, description: `could not be started (${code})` }));
    }
    subprocess.once('exit', (code, signal) => {
      resolve({ code: code ?? undefined, description: signal ? `was ended by ${signal}` : `exited with code ${code}` });
    });
  });
  const tree = pid === undefined ? undefined : new ProcessTree(pid, mark, exited);
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopped ??= tree?.end(() => stdin.end()) ?? Promise.resolve();
    return stopped;
  };
  // What a dead command leaves behind would otherwise hold its output open.
  void exited.then(() => setImmediate(stop));
  return { pid, stdin, stdout, exited, stop };
}
