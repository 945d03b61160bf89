import { realpathSync } from 'node:fs';
import type { Command } from '../child/command.ts';

/** How to start this very program, whatever is on PATH. */
export function selfCommand(): Command {
  return [process.execPath, realpathSync(process.argv[1] ?? '')];
}
