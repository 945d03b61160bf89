import { Command } from 'commander';
import { version } from '../../../package.json';
import { printable } from '../../base/text.ts';
import { addAccount } from './account.ts';
import { addAgent } from './agent.ts';
import { addBridge } from './bridge.ts';
import { addDaemon } from './daemon.ts';
import { addHub, withHubOptions } from './hub.ts';
import { addIroh } from './iroh.ts';
import { withExamples } from './shared.ts';

/** The command tree. An action imports its code only when it runs. `tail` is what followed the first `--`. */
export function createProgram(tail: readonly string[]): Command {
  const program = new Command('thunderbolt')
    .description('Lets the Thunderbolt app use the MCP servers and coding agents on this machine.')
    .version(version, '-v, --version')
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) });
  addHub(program, withHubOptions(addBridge(program, 'mcp', tail)), tail);
  addAgent(program, addBridge(program, 'acp', tail));
  addIroh(program);
  addAccount(program);
  addDaemon(program, tail);
  return withExamples(
    program,
    'thunderbolt mcp --transport iroh -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
    'thunderbolt iroh allow <node-id> --label phone',
  );
}
