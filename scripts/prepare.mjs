// npm runs this after `npm ci`, and before it packs or installs from a folder or git URL.
// It is JavaScript because a global install gets here without the build tools, and has to fetch them first.
import { execSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

/**
 * To build a git URL, npm runs a second `npm install` in a temporary clone, and that one inherits `--global`. It moves
 * the half-installed package aside and links the clone, which is about to be deleted, in its place. Undo that.
 */
function restoreGlobalFolder() {
  const modules = execSync('npm root --global', { encoding: 'utf8' }).trim();
  const installed = join(modules, 'thunderbolt');
  if (!lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  unlinkSync(installed);
  const movedAside = readdirSync(modules).find((name) => name.startsWith('.thunderbolt-'));
  if (movedAside) renameSync(join(modules, movedAside), installed);
  else mkdirSync(installed);
}

if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === 'true') restoreGlobalFolder();
if (!existsSync('node_modules/tsx')) {
  run('npm ci --global=false --location=project --prefix=. --include=dev --ignore-scripts');
}
run('npm run --silent build');
