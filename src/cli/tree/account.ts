import type { Command } from 'commander';
import { jsonOption, withExamples } from './shared.ts';

export function addAccount(program: Command): void {
  withExamples(program.command('login'), 'thunderbolt login', 'thunderbolt login --url https://backend.example')
    .description('sign in, so that iroh bridges admit the devices that your account lists')
    .option(
      '--url <backend>',
      "a self-hosted backend (default: THUNDERBOLT_CLOUD_URL, else the stored sign-in's, else the hosted one)",
    )
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/login.ts')).login(options));

  withExamples(program.command('logout'), 'thunderbolt logout')
    .description('sign out, here and on the backend; devices allowed by hand stay allowed')
    .action(async () => (await import('../commands/login.ts')).logout());
}
