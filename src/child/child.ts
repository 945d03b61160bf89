import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { Readable, Writable } from 'node:stream';
import spawn from 'cross-spawn';
import { errorCode, errorMessage } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { within } from '../base/wait.ts';
import type { Command } from './command.ts';
import { type Pace, ProcessTree } from './process-tree.ts';
import { pathIn, withoutCurrentDirectorySearch } from './search-path.ts';
import { TREE_VARIABLE } from './watchdog.ts';
import { killWindowsTree, resolveForWindows } from './windows.ts';

const isWindows = process.platform === 'win32';

export interface Exit {
  code: number | undefined;
  /** Completes "The command …". */
  description: string;
}

export interface ChildOptions {
  /** Its program is an absolute path, from `findProgram`. */
  command: Command;
  /** The whole environment: the child does not inherit ours. */
  environment: NodeJS.ProcessEnv;
  directory?: string | undefined;
  /** What the child can read from its file descriptor 3. */
  descriptor3?: Uint8Array;
  /** For the user's own interactive program: it stays in our process group, and `stop` kills it at once. */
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
  /** The same, with only a moment for it to save its work. It does not hurry a `stop` that has begun. */
  stopQuickly(): Promise<void>;
}

/** Reports each line that is not blank, cut to the limit so that an endless line cannot fill memory. */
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

/**
 * Closes an exited command's output once all of it has been read and no more comes. A descendant that could not be
 * traced would otherwise hold the pipe open, and its reader would wait for the end in vain.
 */
function closeWhenDrained(output: Socket): void {
  let drainedAt: number | undefined;
  const timer = setInterval(() => {
    // An empty buffer is seen twice, because a slow reader may have just emptied it while more waits in the pipe.
    if (output.bytesRead === drainedAt) output.destroy();
    if (output.destroyed) clearInterval(timer);
    drainedAt = output.readableLength === 0 ? output.bytesRead : undefined;
  }, limits.child.leftovers).unref();
}

/** Stands in for a command that could not be started, so that callers handle that like any other exit. */
function failedChild(startError: Promise<unknown>): Child {
  const exited = startError.then((error) => ({
    code: undefined,
    description: `could not be started (${errorCode(error) ?? errorMessage(error)})`,
  }));
  const stop = async (): Promise<void> => {};
  return {
    pid: undefined,
    stdin: new Writable().destroy(),
    stdout: Readable.from([]),
    exited,
    stop,
    stopQuickly: stop,
  };
}

/** Uses cross-spawn, which can start Windows' batch files. execa wraps the same, and would add 6 MB to every bridge. */
function spawnProcess(options: ChildOptions, treeId: string): ChildProcess {
  const { command, environment, directory, onErrorLine, sharesTerminal, descriptor3 } = options;
  const [program, ...args] = isWindows ? resolveForWindows(command, pathIn(environment)) : command;
  return spawn(program, args, {
    cwd: directory,
    env: { ...withoutCurrentDirectorySearch(environment), [TREE_VARIABLE]: treeId },
    stdio: ['pipe', 'pipe', onErrorLine ? 'pipe' : 'inherit', descriptor3 ? 'pipe' : 'ignore'],
    // A detached child leads a process group, which can be signalled as a whole and which our Ctrl-C does not reach.
    detached: !sharesTerminal && !isWindows,
    windowsHide: true,
  });
}

/** Ends a command that shares our process group, which must not be signalled as a whole. */
async function killAlone(child: ChildProcess, exited: Promise<Exit>): Promise<void> {
  child.kill();
  if (!(await within(limits.child.afterSigterm, exited))) child.kill('SIGKILL');
}

/** Never throws: a failure to start arrives through `exited`. */
export function startChild(options: ChildOptions): Child {
  const { onErrorLine, sharesTerminal, descriptor3 } = options;
  const treeId = `${process.pid}-${Math.random().toString(36).slice(2)}`;
  let child: ChildProcess;
  try {
    child = spawnProcess(options, treeId);
  } catch (error) {
    return failedChild(Promise.resolve(error));
  }
  const startError = new Promise((resolve) => child.on('error', resolve));
  const { pid, stdin, stdout, stderr } = child;
  if (pid === undefined || !stdin || !stdout) return failedChild(startError);
  // A write fails when the child has closed the pipe, most often by exiting, and `exited` reports that.
  stdin.on('error', () => {});
  if (descriptor3) (child.stdio[3] as Writable).on('error', () => {}).end(descriptor3);
  // Node discards an exited child's output unless someone listens for it, and a spare has no reader yet.
  stdout.on('readable', () => {});
  if (onErrorLine && stderr) forEachLine(stderr, (line) => onErrorLine(line, pid));

  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => {
      resolve({ code: code ?? undefined, description: signal ? `was ended by ${signal}` : `exited with code ${code}` });
    });
  });
  if (sharesTerminal) {
    // On Windows the child is often only the cmd.exe that runs a launcher, and the program is its descendant.
    const kill = isWindows ? killWindowsTree : killAlone;
    const stop = (): Promise<void> => kill(child, exited);
    return { pid, stdin, stdout, exited, stop, stopQuickly: stop };
  }
  const tree = isWindows ? undefined : new ProcessTree(pid, treeId, exited);
  const endTree = async (pace: Pace): Promise<void> => {
    if (tree) return tree.end(() => stdin.end(), pace);
    stdin.end();
    if (pace === 'gently') await within(limits.child.afterEndOfInput, exited);
    await killWindowsTree(child, exited);
  };
  let stopped: Promise<void> | undefined;
  const stopAt = (pace: Pace): Promise<void> => {
    stopped ??= endTree(pace);
    return stopped;
  };
  const stop = (): Promise<void> => stopAt('gently');
  // Descendants that outlive the command would hold its output open, so they are ended when it exits.
  void exited.then(() => {
    setImmediate(() => stop().then(() => closeWhenDrained(stdout as Socket)));
  });
  return { pid, stdin, stdout, exited, stop, stopQuickly: () => stopAt('quickly') };
}
