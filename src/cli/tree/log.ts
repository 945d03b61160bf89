import type { Command } from 'commander';
import { jsonOption, withExamples } from './shared.ts';

export function addLog(program: Command): void {
  withExamples(program.command('log'), 'thunderbolt log --follow')
    .description('show who connected, was refused or was revoked, and which tools were called')
    .option('-f, --follow', 'keep printing as entries come')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/log.ts')).log(options));
}
