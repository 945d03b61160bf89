// Stands in for @vscode/ripgrep. A program cannot be started from inside the executable, so it is unpacked once.
import { existsSync, readFileSync } from 'node:fs';
import { writePrivate } from '../../src/state/files.ts';
import { statePath } from '../../src/state/paths.ts';

export const rgPath: string = statePath('cache', `rg-${embedded.ripgrepDigest}`);

if (!existsSync(rgPath)) await writePrivate(rgPath, readFileSync(embedded.ripgrepFile), 0o700);
