import { absolutePath, expandTilde } from '../../base/paths.ts';
import { shellWords } from '../../base/text.ts';
import { findProgram } from '../../child/command.ts';
import { requireGrantable } from '../../child/sandbox/mounts.ts';
import { requireBubblewrap } from '../../child/sandbox/sandbox.ts';
import type { Server } from '../registry/available.ts';

export const isSandboxed = ({ entry, project }: Server): boolean =>
  !entry.url && (entry.sandbox !== false || project !== undefined);

/** The path of bubblewrap. Throws, with the ways out, if there is none that works. */
export function requireSandboxFor({ entry, project }: Server): string {
  const optOut = shellWords(['thunderbolt', 'mcp', 'set', entry.name, '--no-sandbox']);
  return requireBubblewrap(project ? 'add the server as your own with --no-sandbox' : `run it unconfined: ${optOut}`);
}

/** Throws if the server's command is bound to fail. It starts nothing of the server's. */
export function requireRunnable(server: Server): void {
  const { command, allowPaths = [], readPaths = [] } = server.entry;
  if (command === undefined) return;
  // A PATH of its own may be sealed, and is then looked at only when the server starts.
  if (!server.entry.env?.PATH) findProgram(expandTilde(command));
  if (!isSandboxed(server)) return;
  requireSandboxFor(server);
  [...allowPaths, ...readPaths].map(absolutePath).forEach(requireGrantable);
}
