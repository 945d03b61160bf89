import { realpathSync } from 'node:fs';
import type { Command } from './command.ts';

/** How to start this very program, whatever is on PATH. */
export function selfCommand(): Command {
  const [, script = ''] = process.argv;
  // The standalone executable has its script inside.
  return script.startsWith('/$bunfs/') ? [process.execPath] : [process.execPath, realpathSync(script)];
}

/** How a service file should start this program. */
export function lastingSelfCommand(): Command {
  return selfCommand();
}
