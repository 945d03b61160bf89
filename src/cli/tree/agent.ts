import { type Command, Option } from 'commander';
import { THINKING_LEVELS } from '../../acp-serve/options.ts';
import { jsonOption, withExamples } from './shared.ts';
import { wholeNumber } from './values.ts';

function withModelOptions(command: Command, keyHelp: string): Command {
  return command
    .option('--provider <name>', 'anthropic, openai, google, openai-compat, or another from docs/agent.md')
    .option('-m, --model <id>', "the provider's id of the model")
    .option('--base-url <url>', "an address other than the provider's own")
    .option('--api-key <key>', keyHelp);
}

export function addAgent(program: Command, acp: Command): void {
  const serve = withExamples(acp.command('serve'), 'thunderbolt acp --transport iroh -- thunderbolt acp serve');
  withModelOptions(serve, 'the key; other users can see arguments, so prefer `thunderbolt config`')
    .description('run the built-in coding agent on stdio, confined to this directory and without a shell')
    .addOption(new Option('--thinking <level>', 'how hard the model thinks').choices(THINKING_LEVELS).default('medium'))
    .option('--context-window <tokens>', "the model's window, for when to compact", wholeNumber(1000, 100_000_000))
    .option('--read-only', 'refuse every change, whatever the client asks')
    .option('-y, --yolo', 'never ask for permission; the confinement still holds')
    .option('--dangerously-skip-permissions', 'the same as --yolo')
    .action(async (options) => (await import('../commands/acp-serve.ts')).acpServe(options));

  const config = withExamples(
    program.command('config'),
    'thunderbolt config',
    'thunderbolt config --provider openai --api-key - < key.txt',
  );
  withModelOptions(config, 'the key, or - to read it from stdin')
    .description("choose the built-in agent's provider, key and model: guided, or by options")
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/config.ts')).config(options));
}
