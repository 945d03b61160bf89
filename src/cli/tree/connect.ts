import type { Command } from 'commander';
import type { Protocol } from '../../transports/channel.ts';
import { logLevelOption, maxMessageOption, relayOption, withExamples } from './shared.ts';

export function addConnect(parent: Command, protocol: Protocol, tail: readonly string[]): void {
  const connect = parent
    .command('connect')
    .summary('use a remote bridge as if it were a local command')
    .description("Use a remote bridge on this process's stdin and stdout, or on those of a client that it starts.")
    .usage('[options] <ticket|node-id|ws-url> [-- client...]')
    .argument('<address...>', 'the ticket, node id or URL that the bridge printed')
    .addOption(relayOption())
    .addOption(maxMessageOption('64MiB'))
    .addOption(logLevelOption('warn'))
    .action(async (address: string[], options) => {
      await (await import('../commands/connect.ts')).connect(protocol, address.join(' '), tail, options);
    });
  withExamples(
    connect,
    `thunderbolt ${protocol} connect <ticket>`,
    `thunderbolt ${protocol} connect <ticket> -- ./my-client`,
  );
}
