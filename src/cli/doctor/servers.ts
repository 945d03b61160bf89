import { UserError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { METHOD_NOT_FOUND, RpcError } from '../../hub/peer.ts';
import { type Server, serversToServe } from '../../hub/registry/available.ts';
import { revealed } from '../../hub/registry/vault.ts';
import { requireRunnable } from '../../hub/servers/runnable.ts';
import { Upstream } from '../../hub/servers/upstream.ts';
import type { Check } from './finding.ts';

async function countTools(server: Server): Promise<string> {
  const output: string[] = [];
  const upstream = new Upstream(server, {
    client: {},
    onRequest: () => Promise.reject(new RpcError(METHOD_NOT_FOUND, 'Method not found')),
    onNotification: () => {},
    onListChanged: () => {},
    log: (line) => output.push(line),
  });
  try {
    return `Answers, with ${plural((await upstream.fetchList('tools')).length, 'tool')}.`;
  } catch (error) {
    const said = output.filter((line) => !line.startsWith('did not start')).slice(-3);
    throw new UserError((error as Error).message, said.length > 0 ? `(It said: ${said.join(' | ')})` : '');
  } finally {
    await upstream.supervisor.close();
  }
}

async function checkServer(server: Server, online: boolean): Promise<string> {
  requireRunnable(server);
  await revealed(server.entry, !server.project);
  if (online) return countTools(server);
  return `${server.entry.url ? 'Not contacted' : 'Its command is found'} (--online tries it).`;
}

export async function serverChecks(online = false): Promise<Record<string, Check>> {
  try {
    const { servers, notices } = await serversToServe(process.cwd(), undefined);
    const checks = servers.map((server): [string, Check] => [
      `server ${server.entry.name}`,
      () => checkServer(server, online),
    ]);
    return {
      ...Object.fromEntries(checks),
      ...(notices.length > 0 && { project: async () => ({ note: notices.join(' ') }) }),
    };
  } catch (error) {
    return { servers: () => Promise.reject(error) };
  }
}
