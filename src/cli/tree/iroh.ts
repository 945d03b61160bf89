import { type Command, Option } from 'commander';
import { bindOption, jsonOption, relayOption, withExamples } from './shared.ts';
import { bridgeName, duration, listOf } from './values.ts';

const createOption = (): Option => new Option('--create', 'make the identity of a named bridge that has not run yet');

export function addIroh(program: Command): void {
  const iroh = withExamples(
    program.command('iroh').description('pair devices and decide which may connect'),
    'thunderbolt iroh allow <node-id> --label phone',
  );

  withExamples(iroh.command('id'), 'thunderbolt iroh id')
    .description("print this machine's node id, then those of its other bridges")
    .option('--name <name>', 'print the id of this bridge alone', bridgeName)
    .addOption(createOption())
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/iroh-id.ts')).irohId(options));

  withExamples(iroh.command('pair'), 'thunderbolt iroh pair --name mcp')
    .description("print a bridge's ticket and QR code")
    .option('--name <name>', 'which bridge (default: the only one running, else "acp")', bridgeName)
    .addOption(createOption())
    .addOption(relayOption())
    .addOption(bindOption())
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/iroh-pair.ts')).irohPair(options));

  withExamples(
    iroh.command('allow'),
    'thunderbolt iroh allow <node-id> --label phone',
    'thunderbolt iroh allow <node-id> --label colleague --only docs --expires 2h',
    'thunderbolt iroh allow colleague --expires 7d',
  )
    .description('let a device connect, or change what it may use')
    .argument(
      '<device...>',
      'the node id that it shows, a label given earlier, or the start of an id from `thunderbolt iroh pending`',
    )
    .option('--label <text>', 'a name to know the device by')
    .option('--only <bridge-name>', 'limit it to these bridges (repeatable)', listOf(bridgeName))
    .addOption(new Option('--all', 'lift an earlier --only').conflicts('only'))
    .option('--expires <time>', 'end its access after this long, such as 2h or 7d', duration)
    .addOption(jsonOption())
    .action(async (id: string[], options) =>
      (await import('../commands/iroh-allow.ts')).irohAllow(id.join(' '), options),
    );

  withExamples(iroh.command('revoke'), 'thunderbolt iroh revoke phone')
    .description('cut a device off, live sessions included')
    .argument('<device...>', 'its node id, a unique start of that, or its label')
    .addOption(jsonOption())
    .action(async (name: string[], options) =>
      (await import('../commands/iroh-revoke.ts')).irohRevoke(name.join(' '), options),
    );

  withExamples(iroh.command('pending'), 'thunderbolt iroh pending')
    .description('show the unknown devices that tried to connect lately')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/iroh-pending.ts')).irohPending(options));

  withExamples(iroh.command('list'), 'thunderbolt iroh list --json')
    .description('show the allowed devices')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/iroh-list.ts')).irohList(options));
}
