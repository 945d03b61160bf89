import { printable, truncate } from '../../base/text.ts';
import { availableServers, findServer } from '../../hub/registry/available.ts';
import { confinementOf, describeServer, serverToJson, targetOf } from '../hub/describe.ts';
import { note, print, printJson, table } from '../terminal.ts';

export async function mcpList({ json }: { json?: boolean }): Promise<void> {
  const { servers, notices } = await availableServers(process.cwd());
  notices.forEach(note);
  const rows = servers.map((server) => [
    `${server.entry.name}${server.project ? ' (project)' : ''}`,
    server.entry.disabled ? 'disabled' : confinementOf(server.entry),
    truncate(targetOf(server), 100),
  ]);
  if (json) printJson(servers.map(serverToJson));
  else if (rows.length === 0) print('No server is registered. Use `thunderbolt mcp add` or `thunderbolt mcp import`.');
  else print(table(['NAME', 'RUNS', 'COMMAND OR URL'], rows));
}

export async function mcpGet(name: string, { json }: { json?: boolean }): Promise<void> {
  const server = findServer((await availableServers(process.cwd())).servers, name);
  if (json) printJson(serverToJson(server));
  else print(printable(server.entry.name), ...describeServer(server));
}
