import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorMessage, UserError } from '../../base/errors.ts';
import { absolutePath } from '../../base/paths.ts';
import { printable, shellWords } from '../../base/text.ts';
import type { Server } from '../../hub/registry/available.ts';
import type { Entry } from '../../hub/registry/entry.ts';
import { masked } from '../../hub/registry/vault.ts';
import { isSandboxed, requireRunnable } from '../../hub/servers/runnable.ts';
import { field, note } from '../terminal.ts';

export function targetOf({ entry, secrets }: Server): string {
  const { url, command = '', args = [] } = masked(entry, secrets);
  return url ?? shellWords([command, ...args]);
}

export function confinementOf({ url, sse, sandbox, network }: Entry): string {
  if (url) return sse ? 'legacy SSE' : 'HTTP';
  return sandbox === false ? 'not sandboxed' : network === false ? 'sandboxed, no network' : 'sandboxed';
}

export function serverToJson({ entry, project, secrets }: Server): object {
  return { ...masked(entry, secrets), project: project?.directory };
}

/** All that is set on a server, but no secret. */
export function describeServer(server: Server): string[] {
  const { entry, project } = server;
  const {
    env = {},
    headers = {},
    allow,
    ask,
    deny,
    prefix,
    timeout,
    allowPaths = [],
    readPaths = [],
    directory,
  } = entry;
  const rows = [
    [entry.url ? 'URL' : 'Command', targetOf(server)],
    ['Runs', `${confinementOf(entry)}${entry.disabled ? ' (disabled)' : ''}`],
    ['Project', project?.directory],
    ['In', directory],
    ...allowPaths.map((path) => ['Can write', path]),
    ...readPaths.map((path) => ['Can read', path]),
    [
      'Env',
      Object.keys(env)
        .map((name) => `${name}=***`)
        .join(' '),
    ],
    [
      'Headers',
      Object.keys(headers)
        .map((name) => `${name}: ***`)
        .join(', '),
    ],
    ['Prefix', prefix],
    ['Allow', allow?.join(' ')],
    ['Ask', ask?.join(' ')],
    ['Deny', deny?.join(' ')],
    ['Others', (allow || ask) && 'denied, since there are allow or ask rules'],
    ['Timeout', timeout && `${timeout} s`],
  ];
  return rows.flatMap(([label, value]) => (value ? field(`${label}`, printable(`${value}`)) : []));
}

export function warnIfNotRunnable(server: Server): void {
  try {
    requireRunnable(server);
    for (const arg of isSandboxed(server) ? (masked(server.entry, server.secrets).args ?? []) : []) {
      if (/^[~.]?\//.test(arg) && !existsSync(absolutePath(arg)))
        note(`note: ${arg} does not exist, so the sandbox will not see it without --allow-path.`);
    }
    for (const path of isSandboxed(server) ? (server.entry.allowPaths ?? []).map(absolutePath) : []) {
      if (statSync(path).isFile()) {
        note(`note: To make files beside ${path}, as SQLite does, it needs --allow-path ${dirname(path)}`);
      }
    }
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    note(`warning: "${server.entry.name}" will not start. ${errorMessage(error)}`);
  }
}
