import { type Client, overStdio } from './clients.ts';
import { BUILDS, EVERYTHING, freshHome, run, SERVER, start } from './machine.ts';
import { compare, mapSides, type Sampler, timed } from './report.ts';

/** A state folder with the command registered that many times, sandboxed, under the prefixes s0, s1 and so on. */
export function homeWithServers(count: number, command: string[]): string {
  const home = freshHome();
  for (let index = 0; index < count; index++) {
    run([...(BUILDS.node ?? []), 'mcp', 'add', `s${index}`, '--prefix', `s${index}`, '--', ...command], home);
  }
  return home;
}

export async function hub(): Promise<void> {
  const five = homeWithServers(5, EVERYTHING);
  const listing =
    (commands: string[][]): Sampler =>
    async () => {
      const started = performance.now();
      const clients = commands.map((command) => overStdio(start(command, five)));
      const counts = await Promise.all(clients.map((client) => client.listTools()));
      const ms = performance.now() - started;
      await Promise.all(clients.map((client) => client.close()));
      return { ms, tools: counts.reduce((sum, count) => sum + count) };
    };
  const hubs = mapSides(BUILDS, (cli) => [...cli, 'mcp', 'serve']);
  await compare('Launch to the first tool list of five servers', 7, {
    'side by side': listing(Array(5).fill(EVERYTHING)),
    ...mapSides(hubs, (command) => listing([command])),
  });

  const one = homeWithServers(1, SERVER);
  const clients: Record<string, Client> = mapSides({ direct: SERVER, ...hubs }, (command) =>
    overStdio(start(command, one)),
  );
  const calling =
    (client: Client, name: string): Sampler =>
    async () => ({
      ms: await timed(async () => {
        for (let count = 0; count < 1000; count++) await client.call({}, name === 'direct' ? 'work' : 's0__work');
      }),
    });
  await compare('1,000 calls through the hub', 5, mapSides(clients, calling));
  await Promise.all(Object.values(clients).map((client) => client.close()));
}
