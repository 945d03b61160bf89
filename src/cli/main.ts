import { UserError } from '../base/errors.ts';
import { flushed } from '../base/output.ts';
import { printable } from '../base/text.ts';
import { createProgram } from './tree/program.ts';

export async function main(argv: readonly string[]): Promise<never> {
  // A reader that leaves early, as `head` does, is no failure of ours.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  // Split here, so that nothing after the first `--` is ever read as an option or a subcommand.
  const split = argv.includes('--') ? argv.indexOf('--') : argv.length;
  try {
    await createProgram(argv.slice(split + 1)).parseAsync(argv.slice(0, split), { from: 'user' });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    process.stderr.write(`error: ${printable(error.message)}\n`);
    process.exitCode = 1;
  }
  await flushed(process.stdout);
  // The iroh binding's pending calls would keep the process alive.
  process.exit();
}
