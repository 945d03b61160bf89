import { type Command, Option } from 'commander';
import { bindAddress, messageSize, relay, repeated } from './values.ts';

export function withExamples(command: Command, ...examples: string[]): Command {
  const heading = examples.length > 1 ? 'Examples' : 'Example';
  return command.addHelpText('after', `\n${heading}:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

export function withGrantOptions(command: Command): Command {
  return command
    .option('--allow-path <path>', 'let the sandbox read and write here', repeated)
    .option('--read-path <path>', 'let the sandbox read here', repeated)
    .option('--no-network', 'cut the sandbox off from the network');
}

export const jsonOption = (): Option => new Option('--json', 'print JSON');

export const relayOption = (): Option =>
  new Option('--relay <url|off>', "an iroh relay of your own, or none; either way n0's services are not contacted")
    .env('THUNDERBOLT_IROH_RELAY_URL')
    .argParser(relay)
    .default('n0', "n0's public relays");

export const bindOption = (): Option =>
  new Option('--bind <addr>', 'the UDP address for iroh, with or without a port').argParser(bindAddress);

export const maxMessageOption = (defaults: string): Option =>
  new Option('--max-message <size>', `the largest message (default: ${defaults})`).argParser(messageSize);

export const logLevelOption = (level: string): Option =>
  new Option('--log-level <level>', 'how much to log on stderr')
    .choices(['silent', 'fatal', 'error', 'warn', 'info', 'debug', 'trace'])
    .default(level);
