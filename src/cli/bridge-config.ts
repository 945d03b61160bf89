import type { Command as Parser } from 'commander';
import { UserError } from '../base/errors.ts';
import type { BridgeConfig, SandboxConfig, TargetConfig, Transport } from '../daemon/config.ts';
import type { HubSelection } from '../hub/selection.ts';
import type { Protocol } from '../transports/channel.ts';
import type { Relay } from '../transports/iroh/endpoint.ts';
import type { BindAddress } from '../transports/iroh/sockets.ts';
import { readVariables } from './variables.ts';

interface BridgeFlags extends HubSelection {
  transport: Transport;
  name?: string;
  port: number;
  tokenFile?: string;
  relay: Relay;
  bind?: BindAddress;
  maxSessions: number;
  maxMessage?: number;
  warm?: number;
  keep?: number;
  sandbox?: boolean;
  env?: string[];
  allowPath?: string[];
  readPath?: string[];
  network: boolean;
}

function readListener(flags: BridgeFlags, wasTyped: (option: string) => boolean): BridgeConfig['listener'] {
  const { transport, port, tokenFile, relay, bind } = flags;
  if (transport === 'wss') {
    if (bind) throw new UserError('The WebSocket listens on loopback only.', '--bind goes with --transport iroh.');
    if (wasTyped('relay') && relay instanceof URL) {
      throw new UserError('The WebSocket uses no relay.', '--relay goes with --transport iroh.');
    }
    return { transport, port, tokenFile };
  }
  if (tokenFile) throw new UserError('An iroh bridge has no token.', '--token-file goes with --transport wss.');
  if (wasTyped('port')) {
    throw new UserError("--port is the WebSocket's port.", `For iroh's UDP port, use --bind 0.0.0.0:${port}.`);
  }
  return { transport, relay: `${relay}`, bind };
}

function readSandbox({ sandbox, env, allowPath, readPath, network }: BridgeFlags): SandboxConfig | undefined {
  if (sandbox)
    return { variables: readVariables(env), allowPaths: allowPath ?? [], readPaths: readPath ?? [], network };
  if (env || allowPath || readPath || !network) {
    throw new UserError('--env, --allow-path, --read-path and --no-network describe a sandbox.', 'Add --sandbox.');
  }
  return undefined;
}

function readTarget(protocol: Protocol, flags: BridgeFlags, [program, ...args]: readonly string[]): TargetConfig {
  const sandbox = readSandbox(flags);
  const { server, url, sse } = flags;
  if (program !== undefined) {
    if (server || url || sse) {
      throw new UserError('--server and --url stand in place of a command.', 'Give one or the other.');
    }
    return { kind: 'command', command: [program, ...args], sandbox };
  }
  if (protocol === 'acp') {
    throw new UserError(
      'There is no command to bridge.',
      'Put the command after "--", such as: -- thunderbolt acp serve',
    );
  }
  if (sandbox) throw new UserError('The hub sandboxes each server itself.', 'Leave out --sandbox.');
  return { kind: 'hub', server, url, sse };
}

/** The bridge that a parsed `mcp` or `acp` command line describes. `tail` is what followed its `--`. */
export function readBridgeConfig(parsed: Parser, tail: readonly string[]): BridgeConfig {
  const protocol = parsed.name() as Protocol;
  const flags = parsed.opts<BridgeFlags>();
  const { name, maxSessions, maxMessage, warm, keep } = flags;
  const listener = readListener(flags, (option) => parsed.getOptionValueSource(option) === 'cli');
  return { protocol, name, listener, target: readTarget(protocol, flags, tail), maxSessions, maxMessage, warm, keep };
}
