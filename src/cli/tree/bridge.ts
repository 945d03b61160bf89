import { Command, Option } from 'commander';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import type { Protocol } from '../../transports/channel.ts';
import { addConnect } from './connect.ts';
import { bindOption, logLevelOption, maxMessageOption, relayOption, withExamples, withGrantOptions } from './shared.ts';
import { bridgeName, keepTime, repeated, wholeNumber } from './values.ts';

const PROTOCOLS: Record<Protocol, { wraps: string; port: number; example: string }> = {
  mcp: {
    wraps: 'an MCP server, or without a command all registered ones,',
    port: 8840,
    example: 'npx -y @modelcontextprotocol/server-filesystem ~/notes',
  },
  acp: { wraps: 'an ACP agent', port: 8839, example: 'thunderbolt acp serve' },
};

/** A subcommand would not see them, and an ignored `--relay off` must not go unnoticed. */
function refuseOwnOptions(bridge: Command, subcommand: Command): void {
  const given = bridge.options.find((option) => bridge.getOptionValueSource(option.attributeName()) === 'cli');
  if (given) throw new UserError(`${given.long} stands before "${subcommand.name()}".`, 'Put options after it.');
}

/** Commander suggests a near miss only for a command without an action of its own, so such a command is asked. */
function refuseUnknownSubcommand(bridge: Command, word: string): void {
  const names = new Command().configureOutput(bridge.configureOutput()).helpCommand(false);
  for (const subcommand of bridge.commands) names.command(subcommand.name());
  names.showHelpAfterError(`Put the command after "--", or see \`thunderbolt ${bridge.name()} --help\`.`);
  names.parse(['--', word], { from: 'user' });
}

export function addBridge(program: Command, protocol: Protocol, tail: readonly string[]): Command {
  const { wraps, port, example } = PROTOCOLS[protocol];
  const bridge: Command = program
    .command(protocol)
    .summary(`bridge ${wraps} to the app`)
    .description(`Bridge ${wraps} to the app. Each connection gets its own process of the command.`)
    .usage('[options] -- <command...>')
    .addOption(
      new Option('--transport <kind>', 'wss: a WebSocket on this machine; iroh: encrypted, from anywhere')
        .choices(['wss', 'iroh'])
        .default('wss'),
    )
    .option('--name <name>', `names the bridge and, on iroh, its identity (default: "${protocol}")`, bridgeName)
    .option('--port <number>', 'the WebSocket port; 0 picks a free one', wholeNumber(0, 65535), port)
    .option('--token-file <path>', 'keep the WebSocket token here, so that the URL survives restarts')
    .addOption(relayOption())
    .addOption(bindOption())
    .option('--max-sessions <number>', 'the most connections at once', wholeNumber(1, 10_000), limits.session.count)
    .addOption(maxMessageOption('64MiB, and 16MiB toward an iroh client'))
    .option('--warm <number>', 'processes to keep started ahead (default: one, while idle)', wholeNumber(0, 64))
    .addOption(logLevelOption('info'))
    .option('--json', 'print one line of JSON when ready, instead of the banner')
    .allowExcessArguments()
    .hook('preSubcommand', refuseOwnOptions)
    .hook('preSubcommand', (_, subcommand) => void subcommand.allowExcessArguments(false))
    .action(async () => {
      if (bridge.args[0] !== undefined) refuseUnknownSubcommand(bridge, bridge.args[0]);
      await (await import('../commands/bridge.ts')).bridge(bridge, tail);
    });
  if (protocol === 'acp') {
    bridge.option(
      '--keep <time>',
      'how long a quiet agent is kept without a connection; 0 ends it at once (default: 1h)',
      keepTime,
    );
  }
  withGrantOptions(
    bridge
      .option('--sandbox', 'confine the command, with only this directory writable (Linux)')
      .option('--env <name[=value]>', 'pass a variable into the sandbox', repeated),
  );
  addConnect(bridge, protocol, tail);
  return withExamples(bridge, `thunderbolt ${protocol} --transport iroh -- ${example}`);
}
