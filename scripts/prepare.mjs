// npm runs this after `npm ci` and before packing or installing from a folder or git URL.
// It is JavaScript because a global install gets here without the build tools, and has to fetch them first.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/tsx')) run('npm ci --global=false --location=project --prefix=. --include=dev --ignore-scripts');
run('npm run --silent build');
