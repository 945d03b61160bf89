import { resolve } from 'node:path';
import { absolutePath, expandTilde } from '../../base/paths.ts';
import { shellWords } from '../../base/text.ts';
import { findProgram, isPath } from '../../child/command.ts';
import { requireGrantable } from '../../child/sandbox/mounts.ts';
import { requireBubblewrap } from '../../child/sandbox/sandbox.ts';
import { pathIn } from '../../child/search-path.ts';
import type { Server } from '../registry/available.ts';

export const isSandboxed = ({ entry, project }: Server): boolean =>
  !entry.url && (entry.sandbox !== false || project !== undefined);

/** The path of bubblewrap. Throws, with the ways out, if there is none that works. */
export function requireSandboxFor({ entry, project }: Server): string {
  const optOut = shellWords(['thunderbolt', 'mcp', 'set', entry.name, '--no-sandbox']);
  return requireBubblewrap(project ? 'add the server as your own with --no-sandbox' : `run it unconfined: ${optOut}`);
}

/** The server's program, for `findProgram`. A relative path starts at the server's directory, if it has one. */
export function programOf({ entry }: Server): string {
  const program = expandTilde(entry.command ?? '');
  return entry.directory && isPath(program) ? resolve(absolutePath(entry.directory), program) : program;
}

/** Throws if the server's command is bound to fail. It starts nothing of the server's. */
export function requireRunnable(server: Server): void {
  const { command, allowPaths = [], readPaths = [] } = server.entry;
  if (command === undefined) return;
  // A server's own PATH may be stored as a secret, which is read only when the server starts.
  if (!pathIn(server.entry.env)) findProgram(programOf(server));
  if (!isSandboxed(server)) return;
  requireSandboxFor(server);
  [...allowPaths, ...readPaths].map(absolutePath).forEach(requireGrantable);
}
