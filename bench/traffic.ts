import {
  type Bridge,
  barePipe,
  bareWebSocket,
  dialNatively,
  type Launcher,
  nativePipe,
  oursOnIroh,
  oursOnWebSocket,
  PEERS,
  RUNTIMES,
} from './bridges.ts';
import { type Client, overStdio } from './clients.ts';
import { cpuTime, findTool, type Program, SERVER, start, stop } from './machine.ts';
import { awaitSides, compare, mapSides, quantile, type Sampler, timed } from './report.ts';

interface Side {
  client: Client;
  bridge?: Program;
}

const CALLS = 1000;
const NOTIFICATIONS = 20_000;
const UPLOAD = JSON.stringify({
  name: 'work',
  arguments: { text: Buffer.alloc(3e6, 'attachment').toString('base64') },
});

async function smallCalls(client: Client): Promise<void> {
  for (let count = 0; count < CALLS; count++) await client.call();
}

async function notifications(client: Client): Promise<void> {
  const before = client.received;
  await client.call({ notifications: NOTIFICATIONS });
  if (client.received - before <= NOTIFICATIONS) throw new Error('Notifications were lost.');
}

const WORKLOADS: Record<string, (client: Client) => Promise<unknown>> = {
  '1,000 small calls, one after another': smallCalls,
  '20,000 notifications': notifications,
  'A 4 MB reply': (client) => client.call({ size: 4e6 }),
  'A 4 MB request': (client) => client.ask('tools/call', UPLOAD),
};

async function runWorkloads(transport: string, sides: Record<string, Side>): Promise<void> {
  for (const { client } of Object.values(sides)) await client.listTools();
  for (const [title, work] of Object.entries(WORKLOADS)) {
    const sample =
      ({ client, bridge }: Side): Sampler =>
      async () => {
        const before = bridge && cpuTime(bridge);
        const ms = await timed(() => work(client));
        return { ms, ...(bridge && { "the bridge's CPU ms": cpuTime(bridge) - (before ?? 0) }) };
      };
    // It sends notifications on a stream of their own, with no order between that and the reply.
    const able = Object.entries(sides).filter(([name]) => name !== 'mcp-proxy' || work !== notifications);
    await compare(`${title}, ${transport}`, 9, mapSides(Object.fromEntries(able), sample));
  }
  for (const { client, bridge } of Object.values(sides)) await Promise.all([client.close(), bridge && stop(bridge)]);
}

function connected(dial: (bridge: Bridge) => Client | Promise<Client>): (launch: Launcher) => () => Promise<Side> {
  return (launch) => async () => {
    const bridge = await launch(SERVER);
    return { client: await dial(bridge), bridge: bridge.process };
  };
}

export async function webSocket(): Promise<void> {
  const sides = await awaitSides(
    mapSides(
      { ...oursOnWebSocket(), ...PEERS, 'bare pipe on ws': bareWebSocket },
      connected((bridge) => bridge.dial()),
    ),
  );
  await runWorkloads('WebSocket', { ...sides, 'plain stdio': { client: overStdio(start(SERVER)) } });
}

export async function iroh(): Promise<void> {
  if (!findTool('dumbpipe')) {
    return console.log('\nThe iroh figures need dumbpipe on PATH: cargo install dumbpipe --locked');
  }
  const launchers = {
    ...oursOnIroh(),
    ...mapSides(RUNTIMES, (runtime) => barePipe(runtime), ', bare pipe'),
    dumbpipe: nativePipe,
  };
  await runWorkloads('iroh', await awaitSides(mapSides(launchers, connected(dialNatively))));

  const bridges = await awaitSides(mapSides(oursOnIroh(), (launch) => () => launch(SERVER)));
  const beside = async (bridge: Bridge): Promise<Sampler> => {
    const [small, bulk] = [await bridge.dial(), dialNatively(bridge)];
    await Promise.all([small.call(), bulk.call()]);
    return async () => {
      let isMoving = true;
      void bulk.call({ size: 16e6 }).then(() => {
        isMoving = false;
      });
      const times: number[] = [];
      while (isMoving) times.push(await timed(() => small.call()));
      return { 'p99 ms': quantile(times, 0.99) };
    };
  };
  await compare(
    'Small calls while another iroh session moves 16 MB',
    3,
    await awaitSides(mapSides(bridges, (bridge) => () => beside(bridge))),
  );
  await Promise.all(Object.values(bridges).map(({ process }) => stop(process)));
}
