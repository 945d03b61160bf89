import { chmodSync, closeSync, fstatSync, openSync, readdirSync, rmSync, type Stats, statSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { errorCode, UserError } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { delay } from '../base/wait.ts';
import { makePrivateFolder, stateError } from './files.ts';
import { statePath } from './paths.ts';

// A process claims a lock by listening on the socket `run/<name>.<random>`, so the kernel itself says whether a holder
// lives: there is no time-out to sit through after a crash, no process id to mistake, no expiry while a laptop sleeps.
//
// A process makes its claim first and looks for other live claims second, so of two at least one sees the other.
// A claim looks dead in the instant between its creation and its `listen`, and could be deleted as a leftover then.
// So only the process that got the lock deletes leftovers, and each process checks last that its claim still exists.

export interface Lock {
  /** Lets other processes of this user talk to the holder. */
  onConnection(listener: (socket: Socket) => void): void;
  /** Calls back once if others can no longer see the lock, as when the state folder is replaced. */
  onLost(listener: () => void): void;
  release(): void;
}

const LONGEST_SOCKET_PATH = 103;

const TIE_BREAKS = 5;

const held = new Set<Lock>();
process.on('exit', () => {
  for (const lock of held) lock.release();
});

const runFolder = (): string => statePath('run');
let runFolderDescriptor: number | undefined;

function isStillAt(path: string, { dev, ino }: Stats): boolean {
  try {
    const now = statSync(path);
    return now.dev === dev && now.ino === ino;
  } catch {
    return false;
  }
}

function socketPath(file: string): string {
  const path = join(runFolder(), file);
  if (process.platform === 'win32') return `\\\\.\\pipe\\${path}`;
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) return path;
  if (process.platform !== 'linux') {
    throw new UserError(`The path ${path} is too long for a socket.`, 'Set THUNDERBOLT_HOME to a shorter one.');
  }
  // A descriptor gives the folder a short path. An older one stays open, since sockets are still bound through it.
  if (runFolderDescriptor === undefined || !isStillAt(runFolder(), fstatSync(runFolderDescriptor))) {
    runFolderDescriptor = openSync(runFolder(), 'r');
  }
  return `/proc/self/fd/${runFolderDescriptor}/${file}`;
}

function claimFiles(prefix: string): string[] {
  try {
    return readdirSync(runFolder()).filter((file) => file.startsWith(prefix));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return [];
    throw stateError('read', runFolder(), error);
  }
}

/** A connection to the claim's owner, 'dead' if nobody listens there, or 'unsure'. */
function reach(file: string): Promise<Socket | 'dead' | 'unsure'> {
  return new Promise((resolve) => {
    const socket = connect(socketPath(file), () => resolve(socket));
    socket.on('error', (error) => resolve(/^(ECONNREFUSED|ENOENT)$/.test(errorCode(error) ?? '') ? 'dead' : 'unsure'));
  });
}

async function isAlive(file: string): Promise<boolean> {
  const owner = await reach(file);
  if (typeof owner !== 'string') owner.destroy();
  return owner !== 'dead';
}

async function anyAlive(files: readonly string[]): Promise<boolean> {
  return (await Promise.all(files.map(isAlive))).includes(true);
}

async function listen(file: string): Promise<Server> {
  makePrivateFolder(runFolder());
  const path = socketPath(file);
  const server = createServer().unref();
  try {
    await new Promise<void>((resolve, reject) => server.on('error', reject).listen(path, resolve));
    // Windows keeps pipes outside the file system, so the claim needs a file to be found by.
    if (process.platform === 'win32') closeSync(openSync(join(runFolder(), file), 'w'));
    else chmodSync(path, 0o600);
  } catch (error) {
    // A rival that looked just before we listened has cleared the claim away, which the caller will find.
    if (server.listening && errorCode(error) === 'ENOENT') return server;
    throw stateError('write', runFolder(), error);
  }
  return server;
}

async function attempt(name: string): Promise<Lock | undefined> {
  if (await anyAlive(claimFiles(`${name}.`))) return undefined;
  const own = `${name}.${Math.random().toString(36).slice(2, 10)}`;
  const server = await listen(own);
  let answer = (socket: Socket): void => void socket.destroy();
  server.on('connection', (socket) => answer(socket.on('error', () => {})));
  let lossCheck: NodeJS.Timeout | undefined;
  const lock: Lock = {
    onLost: (listener) => {
      const path = join(runFolder(), own);
      const claim = statSync(path, { throwIfNoEntry: false });
      lossCheck = setInterval(() => {
        if (claim && isStillAt(path, claim)) return;
        clearInterval(lossCheck);
        listener();
      }, limits.lock.check).unref();
    },
    onConnection: (listener) => {
      answer = listener;
    },
    release: () => {
      clearInterval(lossCheck);
      held.delete(lock);
      server.close();
      // Closing removes a socket's file, but not the file that stands for a pipe.
      if (process.platform === 'win32') rmSync(join(runFolder(), own), { force: true });
    },
  };
  held.add(lock);
  const rivals = claimFiles(`${name}.`).filter((file) => file !== own);
  if ((await anyAlive(rivals)) || !claimFiles(own).includes(own)) {
    lock.release();
    return undefined;
  }
  for (const file of rivals) rmSync(join(runFolder(), file), { force: true });
  return lock;
}

async function attemptWhile(name: string, keepTrying: (tries: number) => boolean): Promise<Lock | undefined> {
  for (let tries = 1; ; tries++) {
    const lock = await attempt(name);
    if (lock || !keepTrying(tries)) return lock;
    await delay(Math.random() * Math.min(10 * tries, 100));
  }
}

/** Takes the lock, unless another holds it. Two takers may both step back, hence the few repeats. */
export function tryLock(name: string): Promise<Lock | undefined> {
  return attemptWhile(name, (tries) => tries < TIE_BREAKS);
}

export function waitForLock(name: string, milliseconds: number): Promise<Lock | undefined> {
  const deadline = performance.now() + milliseconds;
  return attemptWhile(name, () => performance.now() < deadline);
}

export async function withLock<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  const lock = await waitForLock(name, limits.lock.patience);
  if (!lock) throw new UserError(`Another thunderbolt process keeps "${name}" locked.`, 'End it, then try again.');
  try {
    return await work();
  } finally {
    lock.release();
  }
}

/** A connection to each live holder of a lock whose name starts with the prefix. */
export async function connectToHolders(prefix: string): Promise<{ name: string; socket: Socket }[]> {
  const holders = claimFiles(prefix).map(async (file) => {
    const socket = await reach(file);
    return typeof socket === 'string' ? [] : [{ name: file.replace(/\.\w+$/, ''), socket }];
  });
  return (await Promise.all(holders)).flat();
}
