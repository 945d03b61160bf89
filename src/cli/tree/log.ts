import { type Command, InvalidArgumentError } from 'commander';
import { parseDate, parseDuration } from '../../base/units.ts';
import { jsonOption, withExamples } from './shared.ts';
import { wholeNumber } from './values.ts';

const MOST_ENTRIES = 1_000_000;

/** A time ago or a date, in milliseconds since 1970. */
function moment(text: string): number {
  const ago = parseDuration(text);
  const time = ago === undefined ? parseDate(text.trim().replace(' ', 'T')) : Date.now() - ago;
  if (time !== undefined) return time;
  throw new InvalidArgumentError('Give a time such as 30m or 2h, or a date such as 2030-01-31 or 2030-01-31T18:00Z.');
}

export function addLog(program: Command): void {
  withExamples(program.command('log'), 'thunderbolt log -n 20 --follow', 'thunderbolt log --since 2h --json')
    .description('show who connected, was refused or was revoked, and which tools were called')
    .option('-n, --lines <count>', 'start with the last entries only', wholeNumber(0, MOST_ENTRIES))
    .option(
      '--since <time>',
      'start this long ago, such as 2h, or at a date (local time, unless it has a zone)',
      moment,
    )
    .option('-f, --follow', 'keep printing as entries come')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/log.ts')).log(options));
}
