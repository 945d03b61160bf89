import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Bridge, barePipe, homeWithDevice, type Launcher, oursOnIroh, oursOnWebSocket, PEERS } from './bridges.ts';
import { DEVICE_ID, overStdio } from './clients.ts';
import {
  BUILDS,
  EVERYTHING,
  findTool,
  freshHome,
  memory,
  NODE,
  printed,
  run,
  SCRATCH,
  SERVER,
  start,
  stop,
} from './machine.ts';
import { awaitSides, compare, mapSides, type Sampler, timed } from './report.ts';

/** Long enough for a spare to start, and for the last side's processes to end. */
const SETTLE = 700;

const exiting =
  (command: string[], home = freshHome()): Sampler =>
  async () => ({ ms: await timed(() => run(command, home)) });
const EMPTY_NODE = { 'node -e 0': exiting([NODE, '-e', '0']) };

const launching =
  (launch: Launcher): Sampler =>
  async () => {
    let bridge: Bridge | undefined;
    const ms = await timed(async () => {
      bridge = await launch(SERVER);
    });
    if (bridge) await stop(bridge.process);
    return { ms };
  };

export async function firstTools(): Promise<void> {
  const onIroh = { ...oursOnIroh([], ', iroh'), ...oursOnIroh(['--warm', '0'], ', iroh, --warm 0') };
  const launchers = { ...oursOnWebSocket(), ...PEERS, ...onIroh };
  const bridges = await awaitSides(mapSides(launchers, (launch) => () => launch(EVERYTHING)));
  const dialing =
    (bridge: Bridge): Sampler =>
    async () => {
      await sleep(SETTLE);
      const started = performance.now();
      const client = await bridge.dial();
      await client.listTools();
      const ms = performance.now() - started;
      await client.close();
      return { ms };
    };
  await compare('Dial to tool list, server-everything', 5, mapSides(bridges, dialing));
  await Promise.all(Object.values(bridges).map(({ process }) => stop(process)));
}

export async function launch(): Promise<void> {
  await compare('Launch to address, WebSocket', 9, {
    ...EMPTY_NODE,
    ...mapSides({ ...oursOnWebSocket(), ...PEERS }, launching),
  });

  const agent =
    (cli: string[]): Sampler =>
    async () => {
      const started = performance.now();
      const client = overStdio(start([...cli, 'acp', 'serve']));
      await client.ask('initialize', { protocolVersion: 1 });
      const ms = performance.now() - started;
      await client.close();
      return { ms };
    };
  await compare('Launch of acp serve to its initialize reply', 15, { ...EMPTY_NODE, ...mapSides(BUILDS, agent) });

  const home = homeWithDevice();
  const commands = [['--help'], ['iroh', 'id'], ['iroh', 'allow', DEVICE_ID], ['iroh', 'list'], ['status']];
  const sides = commands.map((args) =>
    mapSides(BUILDS, (cli) => exiting([...cli, ...args], home), ` ${args.slice(0, 2).join(' ')}`),
  );
  await compare('Quick commands', 15, Object.assign({ ...EMPTY_NODE }, ...sides));

  if (!findTool('iroh-relay')) return console.log('\nLaunch to ticket needs iroh-relay on PATH.');
  const [config, url] = [join(SCRATCH, 'relay.toml'), 'http://127.0.0.1:3340'];
  writeFileSync(config, 'http_bind_addr = "127.0.0.1:3340"\nenable_metrics = false\n');
  const relay = start(['iroh-relay', '--dev', '--config-path', config]);
  const firstRun = mapSides(
    BUILDS,
    (_, name): Sampler =>
      () =>
        launching(oursOnIroh(['--relay', url])[name] as Launcher)(),
    ', first run',
  );
  const known = mapSides(oursOnIroh(['--relay', url], ', relay known'), launching);
  await compare('Launch to ticket, local relay', 9, {
    'bare script': launching(barePipe([NODE], url)),
    ...firstRun,
    ...known,
  });
  await stop(relay);
}

export async function footprint(): Promise<void> {
  const idleNode: Sampler = async () => {
    const node = start([NODE, '-e', 'console.log("up"); setInterval(() => {}, 1e6)']);
    await printed(node, /up/);
    return Promise.resolve({ MB: memory(node) }).finally(() => stop(node));
  };
  const withSession =
    (launch: Launcher): Sampler =>
    async () => {
      const bridge = await launch(SERVER);
      const client = await bridge.dial();
      await client.listTools();
      await sleep(SETTLE);
      const MB = memory(bridge.process);
      await client.close();
      await stop(bridge.process);
      return { MB };
    };
  const launchers = {
    ...oursOnWebSocket(),
    ...PEERS,
    ...oursOnIroh([], ', iroh'),
    'bare pipe on Node': barePipe([NODE]),
  };
  await compare('Resident memory with one session', 2, { 'idle Node': idleNode, ...mapSides(launchers, withSession) });
}
