import { mkdirSync, statSync } from 'node:fs';
import Module from 'node:module';
import { homedir } from 'node:os';
import { isWithin } from '../src/base/paths.ts';
import { stateFolder, statePath } from '../src/state/paths.ts';

/** Throws if there is no such folder. */
function isPrivate(folder: string): boolean {
  const { uid, mode } = statSync(folder);
  // Windows has no owner or mode to read here, and keeps other users out of the profile.
  if (process.platform === 'win32') return isWithin(homedir(), folder);
  return uid === process.geteuid?.() && (mode & 0o077) === 0;
}

/**
 * Has Node 22 and later keep compiled code between runs. Whoever can write the cache can run code as us, so it is not in
 * Node's default place, the shared temporary folder, but in the state folder, which sandboxes and the agent cannot reach.
 * Unlike NODE_COMPILE_CACHE, the call does not pass on to children.
 */
export function enableCompileCache(): void {
  const { enableCompileCache: enable } = Module as { enableCompileCache?(folder: string): unknown };
  try {
    if (!enable || !isPrivate(stateFolder())) return;
    const folder = statePath('cache', 'node');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    enable(folder);
  } catch {
    // The state folder is missing or read-only. A command that needs it says so itself.
  }
}
