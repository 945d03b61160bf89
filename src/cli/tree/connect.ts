import { type Command, Option } from 'commander';
import { UserError } from '../../base/errors.ts';
import type { Protocol } from '../../transports/channel.ts';
import { logLevelOption, maxMessageOption, relayOption, withExamples } from './shared.ts';

interface NameFlags {
  save?: string;
  forget?: string;
  list?: boolean;
}

async function manageNames(protocol: Protocol, address: string, { save, forget }: NameFlags): Promise<void> {
  const { saveAddress, forgetAddress, listAddresses } = await import('../commands/connect-names.ts');
  if (save !== undefined) return saveAddress(protocol, save, address);
  if (address) throw new UserError('--forget and --list take no address.', 'Leave it out.');
  return forget === undefined ? listAddresses() : forgetAddress(forget);
}

/** They would be ignored, and whoever gave `--relay off` must not believe that it was stored. */
function refuseSessionArguments(connect: Command, tail: readonly string[]): void {
  const isGiven = (option: string): boolean => connect.getOptionValueSource(option) === 'cli';
  if (tail.length === 0 && !isGiven('relay') && !isGiven('maxMessage')) return;
  throw new UserError(
    '--save, --forget and --list do not connect, and a name holds only the address.',
    'Give the client, --relay and --max-message when you connect.',
  );
}

export function addConnect(parent: Command, protocol: Protocol, tail: readonly string[]): void {
  const connect: Command = parent
    .command('connect')
    .summary('use a remote bridge as if it were a local command')
    .description("Use a remote bridge on this process's stdin and stdout, or on those of a client that it starts.")
    .usage('[options] <name|ticket|node-id|ws-url> [-- client...]')
    .argument('[address...]', 'a saved name, or the ticket, node id or URL that the bridge printed')
    .option('--save <name>', 'give the address a name, and exit; the address "-" is read from stdin')
    .addOption(new Option('--forget <name>', 'remove a saved name').conflicts('save'))
    .addOption(new Option('--list', 'show the saved names').conflicts(['save', 'forget']))
    .addOption(relayOption())
    .addOption(maxMessageOption('64MiB'))
    .addOption(logLevelOption('warn'))
    .action(async (words: string[], options) => {
      const address = words.join(' ');
      if ((options.save ?? options.forget ?? options.list) !== undefined) {
        refuseSessionArguments(connect, tail);
        return manageNames(protocol, address, options);
      }
      if (words.length === 0) connect.error("error: missing required argument 'address'");
      await (await import('../commands/connect.ts')).connect(protocol, address, tail, options);
    });
  withExamples(
    connect,
    `thunderbolt ${protocol} connect <ticket>`,
    `thunderbolt ${protocol} connect --save home <ticket>`,
    `thunderbolt ${protocol} connect home -- ./my-client`,
  );
}
