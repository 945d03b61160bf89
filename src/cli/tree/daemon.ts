import { Argument, type Command, Option } from 'commander';
import { addLog } from './log.ts';
import { jsonOption, relayOption, withExamples } from './shared.ts';
import { bridgeName, repeated } from './values.ts';

function addService(program: Command, tail: readonly string[]): void {
  const example = 'thunderbolt service install acp --transport iroh -- thunderbolt acp serve';
  const service = withExamples(program.command('service'), example).description(
    'run bridges at login, with systemd or launchd',
  );

  withExamples(service.command('install'), example)
    .description('run a bridge from now on, in this directory and with this PATH')
    .usage('[options] mcp|acp [bridge options] -- <command...>')
    .argument('[bridge...]')
    .option('--env <name[=value]>', 'pass a variable on, stored privately (repeatable)', repeated)
    .option('--force', 'replace a service of the same name')
    .option('--print', "show the service's file, and change nothing")
    .addOption(
      new Option('--format <kind>', "with --print, another system's file")
        .choices(['systemd', 'launchd'])
        .implies({ print: true }),
    )
    .passThroughOptions()
    .action(async (bridge: string[], options) => {
      const words = bridge.length > 0 && tail.length > 0 ? [...bridge, '--', ...tail] : [...bridge, ...tail];
      await (await import('../commands/service-install.ts')).serviceInstall(program, words, options);
    });

  withExamples(service.command('restart'), 'thunderbolt service restart acp')
    .description('stop a service and start it again, as after an upgrade')
    .argument('<name>', "the bridge's name", bridgeName)
    .action(async (name: string) => (await import('../commands/service.ts')).serviceRestart(name));

  withExamples(service.command('run'), 'thunderbolt service run acp')
    .description("run a service's stored bridge in the foreground, as the service manager does")
    .argument('<name>', "the bridge's name", bridgeName)
    .action(async (name: string) => (await import('../commands/service-run.ts')).serviceRun(name));

  withExamples(service.command('uninstall'), 'thunderbolt service uninstall acp')
    .description('stop a service and remove it')
    .argument('<name>', "the bridge's name", bridgeName)
    .action(async (name: string) => (await import('../commands/service.ts')).serviceUninstall(name));

  withExamples(service.command('list'), 'thunderbolt service list')
    .description('show the installed services')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/service.ts')).serviceList(options));
}

export function addDaemon(program: Command, tail: readonly string[]): void {
  withExamples(program.command('status'), 'thunderbolt status')
    .description('show the running bridges, their sessions and kept turns')
    .option('--check', 'exit with 1 unless a bridge answers, for health checks')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/status.ts')).status(options));

  withExamples(program.command('stop'), 'thunderbolt stop mcp', 'thunderbolt stop --turn 3fa2c1')
    .description('stop a running bridge and its processes, or one kept turn')
    .argument('[name]', 'which bridge (default: all)', bridgeName)
    .option('--turn <id>', 'cancel only this turn, as `status` lists it')
    .addOption(jsonOption())
    .action(async (name: string | undefined, options) => (await import('../commands/stop.ts')).stop(name, options));

  addLog(program);
  addService(program, tail);

  withExamples(program.command('doctor'), 'thunderbolt doctor', 'thunderbolt doctor <ticket>')
    .description("check this machine's set-up, or try a bridge")
    .argument('[address...]', "a saved name, or a bridge's ticket, node id or URL")
    .option('--online', 'also try the model key, and connect to each registered server')
    .addOption(relayOption())
    .addOption(jsonOption())
    .action(async (address: string[], options) =>
      (await import('../commands/doctor.ts')).doctor(address.join(' '), options),
    );

  withExamples(
    program.command('completion'),
    'source <(thunderbolt completion bash)',
    'thunderbolt completion fish | source',
  )
    .description("print a script for a shell's tab completion")
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(async (shell) => (await import('../commands/completion.ts')).completion(program, shell));
}
