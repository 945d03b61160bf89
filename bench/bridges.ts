import { connect } from 'node:net';
import { join } from 'node:path';
import { type Client, DEVICE_ID, DEVICE_SECRET, overHttp, overIroh, overStdio, overWebSocket } from './clients.ts';
import { BUILDS, freshHome, NODE, type Program, printed, ROOT, run, start } from './machine.ts';
import { mapSides } from './report.ts';

export interface Bridge {
  process: Program;
  address: string;
  dial(): Promise<Client>;
}

export type Launcher = (command: string[]) => Promise<Bridge>;

const ALPN = ['--custom-alpn', 'utf8:thunderbolt/mcp/0'];
const TICKET = /endpoint[a-z2-7]+(?=[\s"])/;

let lastPort = 20_000;
const peer = (name: string): string[] => [NODE, join(ROOT, 'bench/node_modules/.bin', name)];

async function launch(
  command: string[],
  ready: RegExp,
  dial: (address: string) => Promise<Client>,
  home?: string,
): Promise<Bridge> {
  const process = start(command, home);
  const address = await printed(process, ready);
  return { process, address, dial: () => dial(address) };
}

export function homeWithDevice(): string {
  const home = freshHome();
  run([...(BUILDS.node ?? []), 'iroh', 'allow', DEVICE_ID], home);
  return home;
}

export function oursOnWebSocket(...flags: string[]): Record<string, Launcher> {
  return mapSides(
    BUILDS,
    (cli) => (command) =>
      launch([...cli, 'mcp', '--port', '0', ...flags, '--', ...command], /ws:\/\/\S+/, overWebSocket),
  );
}

export function oursOnIroh(flags: string[] = [], suffix = ''): Record<string, Launcher> {
  const launcher = (cli: string[]): Launcher => {
    const home = homeWithDevice();
    return (command) =>
      launch([...cli, 'mcp', '--transport', 'iroh', ...flags, '--', ...command], TICKET, overIroh, home);
  };
  return mapSides(BUILDS, launcher, suffix);
}

/** Each with as little logging as it allows while still saying that it is ready. */
export const PEERS = {
  'stdio-to-ws': (command) => {
    const port = ++lastPort;
    return launch([...peer('stdio-to-ws'), '-p', `${port}`, command.join(' ')], /listening/, () =>
      overWebSocket(`ws://127.0.0.1:${port}`),
    );
  },
  supergateway: async (command) => {
    const port = ++lastPort;
    const process = start([
      ...peer('supergateway'),
      '--stdio',
      command.join(' '),
      '--outputTransport',
      'ws',
      '--port',
      `${port}`,
      '--logLevel',
      'none',
    ]);
    const address = `ws://127.0.0.1:${port}/message`;
    await untilListening(port);
    return { process, address, dial: () => overWebSocket(address) };
  },
  'mcp-proxy': async (command) => {
    const port = ++lastPort;
    const process = start([
      ...peer('mcp-proxy'),
      '--host',
      '127.0.0.1',
      '--port',
      `${port}`,
      '--no-eventStore',
      '--',
      ...command,
    ]);
    const address = `http://127.0.0.1:${port}/mcp`;
    await untilListening(port);
    return { process, address, dial: () => overHttp(address) };
  },
} satisfies Record<string, Launcher>;

async function untilListening(port: number): Promise<void> {
  const isOpen = (): Promise<boolean> =>
    new Promise((resolve) => {
      const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy()))).on('error', () =>
        setTimeout(resolve, 3, false),
      );
    });
  for (let tries = 0; !(await isOpen()); tries++) {
    if (tries > 10_000) throw new Error(`Nothing listens on port ${port}.`);
  }
}

export const bareWebSocket: Launcher = (command) =>
  launch([NODE, join(ROOT, 'bench/programs/bare-websocket.mjs'), ...command], /ws:\/\/\S+/, overWebSocket);

export function barePipe(runtime: string[], relay = 'off'): Launcher {
  return (command) =>
    launch([...runtime, join(ROOT, 'bench/programs/bare-iroh.mjs'), relay, ...command], TICKET, overIroh);
}

/** The executable is also a copy of Bun, which this variable brings out. */
export const RUNTIMES: Record<string, string[]> = mapSides(BUILDS, ([program = ''], name) =>
  name === 'node' ? [program] : ['env', 'BUN_BE_BUN=1', program],
);

export async function nativePipe([program = '', ...args]: string[]): Promise<Bridge> {
  const [pipe, server] = [start(['dumbpipe', 'listen', ...ALPN]), start([program, ...args])];
  const address = await printed(pipe, TICKET);
  pipe.stdout.pipe(server.stdin);
  server.stdout.pipe(pipe.stdin);
  return { process: pipe, address, dial: () => overIroh(address) };
}

/** A native client, which leaves the processor to the bridge. */
export function dialNatively({ address }: Bridge): Client {
  return overStdio(start(['env', `IROH_SECRET=${DEVICE_SECRET}`, 'dumbpipe', 'connect', ...ALPN, address]));
}
