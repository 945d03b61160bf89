import type { Command } from 'commander';
import { jsonOption, withExamples } from './shared.ts';

export function addAccount(program: Command): void {
  withExamples(program.command('login'), 'THUNDERBOLT_CLOUD_URL=https://backend.example thunderbolt login')
    .description("sign in, so that iroh bridges admit your account's devices")
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/login.ts')).login(options));

  withExamples(program.command('logout'), 'thunderbolt logout')
    .description('sign out; devices allowed by hand stay allowed')
    .action(async () => (await import('../commands/login.ts')).logout());
}
