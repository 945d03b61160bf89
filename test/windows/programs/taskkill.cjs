// Stands in for `taskkill /pid N /t /f`, since Wine's own has no /t. Like the real one, it starts from a running
// process and follows the links from parent to child. With TASKKILL_IS_FORBIDDEN it fails.
const { execFileSync } = require('node:child_process');
const { openSync, readFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { basename, dirname, join } = require('node:path');

// Node has taken the first argument for a script's path.
const [option, root, ...flags] = [basename(process.argv[1]), ...process.argv.slice(2)];
if (option !== 'pid' || !flags.includes('/f') || process.env.TASKKILL_IS_FORBIDDEN) process.exit(1);

const wmic = join(dirname(process.execPath), 'wbem/wmic.exe');
// wmic may start Wine's desktop, which would hold a pipe open.
const output = join(tmpdir(), `processes-${process.pid}`);
execFileSync(wmic, ['process', 'get', 'ParentProcessId,ProcessId'], {
  stdio: ['ignore', openSync(output, 'w'), 'ignore'],
});
const table = readFileSync(output, 'utf16le');
const processes = [...table.matchAll(/(\d+) +(\d+)/g)].map(([, parent, pid]) => ({ parent, pid }));
if (!processes.some(({ pid }) => pid === root)) process.exit(128);

const tree = new Set([root]);
for (const member of flags.includes('/t') ? tree : []) {
  for (const { parent, pid } of processes) if (parent === member) tree.add(pid);
}
for (const pid of tree) {
  try {
    process.kill(Number(pid));
  } catch {
    // It ended together with its parent.
  }
}
process.exit(0);
