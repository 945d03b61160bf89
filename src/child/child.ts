import { Readable, Writable } from 'node:stream';
import spawn from 'cross-spawn';
import { errorCode } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { within } from '../base/wait.ts';
import type { Command } from './command.ts';
import { ProcessTree } from './process-tree.ts';
import { TREE_VARIABLE } from './watchdog.ts';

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

function stillborn(failure: Promise<unknown>): Child {
  const exited = failure.then((error) => ({
    code: undefined,
    description: `could not be started (${errorCode(error)})`,
  }));
  return { pid: undefined, stdin: new Writable().destroy(), stdout: Readable.from([]), exited, stop: async () => {} };
}

/** On cross-spawn, which is what execa starts processes with. execa itself would add 6 MB to every running bridge. */
export function startChild(options: ChildOptions): Child {
  const { command, environment, directory, onErrorLine, sharesTerminal, descriptor3 } = options;
  const mark = `${process.pid}-${Math.random().toString(36).slice(2)}`;
  let child: ReturnType<typeof spawn>;
  try {
    child = spawn(command[0], command.slice(1), {
      cwd: directory,
      env: { ...environment, [TREE_VARIABLE]: mark },
      stdio: ['pipe', 'pipe', onErrorLine ? 'pipe' : 'inherit', descriptor3 ? 'pipe' : 'ignore'],
      // Its own process group, which can be signalled as a whole and which Ctrl-C in our terminal does not reach.
      detached: !sharesTerminal && process.platform !== 'win32',
      windowsHide: true,
    });
  } catch (error) {
    return stillborn(Promise.resolve(error));
  }
  const failure = new Promise((resolve) => child.on('error', resolve));
  const { pid, stdin, stdout, stderr } = child;
  if (pid === undefined || !stdin || !stdout) return stillborn(failure);
  stdin.on('error', () => {});
  if (descriptor3) (child.stdio[3] as Writable).on('error', () => {}).end(descriptor3);
  // Node discards a dead child's output unless someone listens for it, and a spare has no reader yet.
  stdout.on('readable', () => {});
  if (onErrorLine && stderr) forEachLine(stderr, (line) => onErrorLine(line, pid));

  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => {
      resolve({ code: code ?? undefined, description: signal ? `was ended by ${signal}` : `exited with code ${code}` });
    });
  });
  if (sharesTerminal) {
    const stop = async (): Promise<void> => {
      child.kill();
      if (!(await within(limits.child.afterSigterm, exited))) child.kill('SIGKILL');
    };
    return { pid, stdin, stdout, exited, stop };
  }
  const tree = new ProcessTree(pid, mark, exited);
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopped ??= tree.end(() => stdin.end());
    return stopped;
  };
  // What a dead command leaves behind would otherwise hold its output open.
  void exited.then(() => setImmediate(stop));
  return { pid, stdin, stdout, exited, stop };
}
