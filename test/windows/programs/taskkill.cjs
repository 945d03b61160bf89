// Stands in for `taskkill /pid N /t /f`, since Wine's own has no /t. Like the real one, it starts from a running
// process and follows the links from parent to child. With TASKKILL_IS_FORBIDDEN it fails.
const { execFileSync } = require('node:child_process');
const { basename, dirname, join } = require('node:path');

// Node has taken the first argument for a script's path.
const [option, root, ...flags] = [basename(process.argv[1]), ...process.argv.slice(2)];
if (option !== 'pid' || !flags.includes('/f') || process.env.TASKKILL_IS_FORBIDDEN) process.exit(1);

// Wine's debugger prints a line for each process, with its children indented below it.
const winedbg = join(dirname(process.execPath), 'winedbg.exe');
const listing = execFileSync(winedbg, ['--command', 'info proc'], { encoding: 'utf8' });
const processes = [...listing.matchAll(/^.([\da-f]{8}) [^']*/gm)].map(([start, pid]) => ({
  pid: Number.parseInt(pid, 16),
  indent: start.length,
}));
const rootIndex = processes.findIndex(({ pid }) => pid === Number(root));
if (rootIndex < 0) process.exit(128);

const [leader, ...later] = processes.slice(rootIndex);
const tree = [leader.pid];
for (const { pid, indent } of later) {
  if (!flags.includes('/t') || indent <= leader.indent) break;
  tree.push(pid);
}
for (const pid of tree) {
  try {
    process.kill(pid);
  } catch {
    // It ended together with its parent.
  }
}
process.exit(0);
