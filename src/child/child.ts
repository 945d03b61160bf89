import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { Readable, Writable } from 'node:stream';
import { execa } from 'execa';
import { errorCode } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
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
  directory?: string | undefined;
  /** What the child can read from its file descriptor 3. */
  descriptor3?: Uint8Array;
  /** For the user's own interactive program: it stays in our process group, and `stop` ends it alone. */
  sharesTerminal?: boolean;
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

/** Both ends of up to four pipes, and of the one on which a failed start is reported. */
const DESCRIPTORS_TO_START = 10;

/** Without enough descriptors, execa leaves an error event unhandled, which would end this process. */
function descriptorProblem(): string | undefined {
  const held: number[] = [];
  try {
    while (held.length < DESCRIPTORS_TO_START) held.push(openSync(devNull, 'r'));
    return undefined;
  } catch (error) {
    return errorCode(error);
  } finally {
    for (const descriptor of held) closeSync(descriptor);
  }
}

const notStarted = (problem: string | undefined): Exit => ({
  code: undefined,
  description: `could not be started (${problem})`,
});

function stillborn(problem: string): Child {
  const exited = Promise.resolve(notStarted(problem));
  return { pid: undefined, stdin: new Writable().destroy(), stdout: Readable.from([]), exited, stop: async () => {} };
}

function forEachLine(stream: Readable, onLine: (line: string) => void): void {
  let unfinished = '';
  const report = (line: string): void => void (line.trim() && onLine(line.slice(0, limits.child.errorLine).trimEnd()));
  stream.setEncoding('utf8').on('data', (text: string) => {
    const lines = (unfinished + text).split('\n');
    unfinished = (lines.pop() ?? '').slice(0, limits.child.errorLine);
    lines.forEach(report);
  });
  stream.on('end', () => report(unfinished));
}

export function startChild(options: ChildOptions): Child {
  const {
    command: [program, ...args],
    environment,
    directory,
    onErrorLine,
    sharesTerminal,
    descriptor3,
  } = options;
  const problem = descriptorProblem();
  if (problem) return stillborn(problem);
  const mark = `${process.pid}-${Math.random().toString(36).slice(2)}`;
  const subprocess = execa(program, args, {
    cwd: directory,
    env: { ...environment, [TREE_VARIABLE]: mark },
    extendEnv: false,
    stdio: ['pipe', 'pipe', onErrorLine ? 'pipe' : 'inherit', descriptor3 ?? 'ignore'],
    buffer: false,
    reject: false,
    // Its own process group, which can be signalled as a whole and which Ctrl-C in our terminal does not reach.
    detached: !sharesTerminal && process.platform !== 'win32',
  });
  const { pid, stdin, stdout, stderr } = subprocess;
  stdin.on('error', () => {});
  // Node and execa both discard output that nobody listens for, and a spare has no reader yet.
  stdout.on('readable', () => {});
  if (onErrorLine && stderr) forEachLine(stderr, (line) => onErrorLine(line, pid));

  const exited = new Promise<Exit>((resolve) => {
    if (pid === undefined) {
      void subprocess.then(({ code }) => resolve(notStarted(code)));
    }
    subprocess.once('exit', (code, signal) => {
      resolve({ code: code ?? undefined, description: signal ? `was ended by ${signal}` : `exited with code ${code}` });
    });
  });
  if (sharesTerminal)
    return { pid, stdin, stdout, exited, stop: async () => void (subprocess.kill() && (await exited)) };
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
