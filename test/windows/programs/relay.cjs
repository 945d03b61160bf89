// Runs a command inside Wine, with exactly the given environment and with Windows pipes for its stdio.
// Node for Windows cannot open the Linux pipes that Wine hands it as streams, though it can read and write them as files.
const { spawn } = require('node:child_process');
const { createReadStream, createWriteStream } = require('node:fs');

for (const [name, fd] of Object.entries({ stdout: 1, stderr: 2 })) {
  Object.defineProperty(process, name, { value: createWriteStream('', { fd, autoClose: false }) });
}

const { args, env } = JSON.parse(process.argv[2]);
const child = spawn(process.execPath, args, { env });
createReadStream('', { fd: 0 }).pipe(child.stdin.on('error', () => {}));
child.stdout.pipe(process.stdout);
child.stderr.pipe(process.stderr);
child.on('close', (code) => process.stdout.end(() => process.stderr.end(() => process.exit(code))));
