import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { type BridgeSetup, startBridge } from '../support/bridge.ts';
import { HubMachine, withShortcuts } from '../support/hub.ts';
import { ROOT, Running, type RunOptions } from '../support/machine.ts';
import { sdkClient } from '../support/mcp-clients.ts';
import { NODE_EXE, wineEnvironment } from './wine.ts';

/** Wine shows the Linux file system as drive Z. */
export const windowsPath = (...parts: string[]) => `Z:${join(...parts).replaceAll('/', '\\')}`;

export const NODE = windowsPath(NODE_EXE);
export const ENTRY = windowsPath(ROOT, 'dist/thunderbolt.cjs');
export const PUPPET = windowsPath(ROOT, 'test/fixtures/puppet.mjs');
export const STUBBORN = windowsPath(import.meta.dirname, 'programs/stubborn.mjs');
const PRELOAD = windowsPath(import.meta.dirname, 'programs/preload.cjs');
export const NODE_OPTIONS = `--title=node --no-deprecation --require ${JSON.stringify(PRELOAD)}`;

/** One user's Windows computer, where the built CLI runs on Node for Windows. */
export class WindowsMachine extends HubMachine {
  /** A folder on the PATH. */
  programs = join(this.folder, 'Program Files', 'my tools');

  constructor() {
    super();
    const { PATH, HOME, ...portable } = this.env;
    this.env = {
      ...portable,
      Path: [windowsPath(this.programs), windowsPath(dirname(NODE_EXE)), 'C:\\windows\\system32'].join(';'),
      PATHEXT: '.COM;.EXE;.BAT;.CMD;.JS',
      ComSpec: 'C:\\windows\\system32\\cmd.exe',
      SystemRoot: 'C:\\windows',
      USERPROFILE: windowsPath(this.folder),
      THUNDERBOLT_HOME: windowsPath(this.home),
      NODE_OPTIONS,
    };
  }

  #throughWine(args: string[], env = {}) {
    const command = JSON.stringify({ args: [ENTRY, ...args], env: { ...this.env, ...env } });
    return ['wine', NODE_EXE, windowsPath(import.meta.dirname, 'programs/relay.cjs'), command];
  }

  start(args: string[], options: RunOptions = {}) {
    const env = wineEnvironment(inject('winePrefix'));
    const running = new Running(this.#throughWine(args, options.env), { cwd: this.folder, ...options, env });
    // Wine passes its Linux stderr on to every descendant, so one that survives would keep `exited` from settling.
    running.child.on('exit', () => setTimeout(() => running.child.stderr.destroy(), 500));
    return running;
  }

  async hub({ env = {} } = {}) {
    const linux = { env: wineEnvironment(inject('winePrefix')), folder: this.folder };
    return withShortcuts(await sdkClient(this.#throughWine(['mcp', 'serve'], env), linux));
  }

  /** Puts `<name>.cmd` on the PATH. Like npm's launchers, it runs a script with the `node` that cmd.exe finds. */
  installLauncher(name: string, script: string) {
    putFiles(this.programs, { [`${name}.cmd`]: `@echo off\r\nnode "${script}" %*\r\n` });
  }

  bridge(command: string[], setup: BridgeSetup = {}) {
    // The relay cannot exit while it waits for input.
    return startBridge({ transport: 'wss', machine: this, command, input: '', ...setup });
  }
}

/** Counts the processes of stubborn.mjs by their connections, since Wine gives a pid to another process at once. */
export async function watchStubborn() {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket.resume());
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { port: `${server.address().port}`, running: () => sockets.size };
}
