import { UserError } from '../base/errors.ts';
import { type Available, availableServers, findServer, serversToServe } from './registry/available.ts';
import { requireValid } from './registry/entry.ts';

export interface HubSelection {
  server?: string[];
  url?: string;
  sse?: boolean;
}

export async function findHubServers({ server, url, sse }: HubSelection): Promise<Available> {
  if (sse && !url) throw new UserError('--sse describes the server at --url.', 'Give that too.');
  if (!url) return serversToServe(process.cwd(), server);
  const entry = requireValid({ name: URL.canParse(url) ? new URL(url).host : 'server', url, sse });
  return { servers: [{ entry }], notices: [] };
}

/** Throws if a hub with this selection could not work, and otherwise gives what its owner should know. */
export async function checkHub(selection: HubSelection): Promise<string[]> {
  if (selection.server) {
    const { servers: known } = await availableServers(process.cwd());
    for (const name of selection.server) findServer(known, name);
  }
  const { servers, notices } = await findHubServers(selection);
  return servers.length > 0
    ? notices
    : [...notices, 'No server is registered yet. Use `thunderbolt mcp add`, or put a command after "--".'];
}
