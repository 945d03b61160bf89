import { type Command, Option } from 'commander';
import { jsonOption, withExamples, withGrantOptions } from './shared.ts';
import { listOf, repeated, seconds } from './values.ts';

const globs = listOf((text) => text.trim());

export function withHubOptions(command: Command): Command {
  return command
    .option('--server <names>', 'serve only these registered servers', globs)
    .addOption(new Option('--url <url>', 'serve this one HTTP server, unregistered').conflicts('server'))
    .option('--sse', 'the server at --url speaks legacy SSE');
}

function withServerOptions(command: Command): Command {
  command
    .option('--env <name[=value]>', 'a variable; without a value, it is asked for or read from stdin', repeated)
    .option('--header <name[:value]>', 'an HTTP header, likewise', repeated)
    .option('--sse', 'the URL is a legacy SSE server')
    .option('--prefix <prefix>', 'name its tools <prefix>__<tool>')
    .option('--allow <glob>', 'allow these tools, and deny those under no rule', globs)
    .option('--ask <glob>', 'ask the user before these tools, and deny those under no rule', globs)
    .option('--deny <glob>', 'hide and refuse these tools', globs)
    .option('--timeout <seconds>', 'how long a call may take (default: 300)', seconds);
  // Declared before their negations, so that neither has a default and `set` can tell what was asked for.
  command.addOption(new Option('--network', 'undo --no-network').hideHelp(command.name() === 'add'));
  command.addOption(new Option('--sandbox', 'undo --no-sandbox').hideHelp(command.name() === 'add'));
  return withGrantOptions(command)
    .option('--no-sandbox', 'run the command with all of your rights')
    .addOption(jsonOption());
}

function addRegistry(mcp: Command, tail: readonly string[]): void {
  const add = withExamples(
    mcp.command('add'),
    'thunderbolt mcp add notes --deny "move_*" -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
    'thunderbolt mcp add tracker https://tracker.example/mcp --header Authorization',
  );
  withServerOptions(add)
    .description('register a server with the hub')
    .usage('<name> [options] (<url> | -- <command...>)')
    .argument('<name>')
    .argument('[url]')
    .action(async (name: string, url: string | undefined, options) =>
      (await import('../commands/mcp-add.ts')).mcpAdd(name, url, tail, options),
    );

  withExamples(mcp.command('import'), 'thunderbolt mcp import .vscode/mcp.json')
    .description("register all the servers of an editor's config, or none")
    .argument('<file>', 'JSON or TOML; - for stdin')
    .option('--no-sandbox', 'run their commands with all of your rights')
    .addOption(jsonOption())
    .action(async (file: string, options) => (await import('../commands/mcp-import.ts')).mcpImport(file, options));

  withExamples(mcp.command('list'), 'thunderbolt mcp list')
    .description('show the registered servers')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/mcp-list.ts')).mcpList(options));

  const named = (verb: string, description: string, rest = ''): Command =>
    withExamples(mcp.command(verb), `thunderbolt mcp ${verb} notes${rest}`).description(description).argument('<name>');
  const changes = () => import('../commands/mcp-change.ts');

  named('get', "show a server's settings, with secrets masked")
    .addOption(jsonOption())
    .action(async (name: string, options) => (await import('../commands/mcp-list.ts')).mcpGet(name, options));
  withServerOptions(named('set', "change a server's settings", ' --ask "write_*" --allow "*" --unset env=DEBUG'))
    .option('--unset <option[=value]>', 'take a setting away, such as prefix, deny or env=NAME', repeated)
    .action(async (name: string, options) => (await changes()).mcpSet(name, options));
  named('enable', 'serve a disabled server again').action(async (name: string) =>
    (await changes()).mcpSwitch(name, true),
  );
  named('disable', 'keep a server, but stop serving it').action(async (name: string) =>
    (await changes()).mcpSwitch(name, false),
  );
  named('remove', 'delete a server and its secrets').action(async (name: string) => (await changes()).mcpRemove(name));
  named('login', 'sign in to an HTTP server with OAuth').action(async (name: string) =>
    (await import('../commands/mcp-login.ts')).mcpLogin(name),
  );
  named('logout', "delete an HTTP server's sign-in").action(async (name: string) =>
    (await import('../commands/mcp-login.ts')).mcpLogout(name),
  );
}

export function addHub(program: Command, mcp: Command, tail: readonly string[]): void {
  withHubOptions(withExamples(mcp.command('serve'), 'thunderbolt mcp serve --server notes,tracker'))
    .description('run the hub on stdio: all registered servers as one')
    .action(async (options) => (await import('../commands/mcp-serve.ts')).mcpServe(options));
  addRegistry(mcp, tail);

  withExamples(program.command('trust'), 'cd project && thunderbolt trust')
    .description("let the hub use this directory's .mcp.json or .agents/mcp_config.json")
    .option('-y, --yes', 'do not ask')
    .option('--revoke', 'stop using it')
    .action(async (options) => (await import('../commands/trust.ts')).trust(options));
}
