import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command as Parser } from 'commander';
import { PROVIDERS } from '../../acp-serve/models/providers.ts';
import { OAUTH_VARIABLE } from '../../acp-serve/models/settings.ts';
import { UserError } from '../../base/errors.ts';
import { variablesMatching } from '../../child/command.ts';
import { lastingSelfCommand } from '../../child/self.ts';
import type { BridgeConfig } from '../../daemon/config.ts';
import { runningBridges } from '../../daemon/control.ts';
import { findManager, type ServiceFormat, serviceFile } from '../../daemon/service/find-manager.ts';
import { readServiceSettings, saveServiceSettings, serviceTokenPath } from '../../daemon/service/settings.ts';
import { prepareTarget } from '../../daemon/target.ts';
import { writePrivate } from '../../state/files.ts';
import { stateFolder } from '../../state/paths.ts';
import { loadIdentity } from '../../tickets/identity.ts';
import { loadToken, webSocketUrl } from '../../transports/websocket/token.ts';
import { readBridgeConfig } from '../bridge-config.ts';
import { print } from '../terminal.ts';
import { readVariables } from '../variables.ts';

interface InstallFlags {
  env?: string[];
  print?: boolean;
  format?: ServiceFormat;
  force?: boolean;
}

/** Passed on if they are set, but kept out of the service's file. Proxy URLs can hold passwords. */
const PRIVATE = /^(?:THUNDERBOLT_(?:TOKEN|\w+_KEY)|(?:https?|no)_proxy)$/i;
const MODEL_KEYS = new RegExp(
  `^(?:${[OAUTH_VARIABLE, ...Object.values(PROVIDERS).map(({ keyVariable }) => keyVariable)].join('|')})$`,
);
const PLAIN =
  /^(?:PATH|LANG|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|THUNDERBOLT_(?:CLOUD_URL|APP_URL|APP_ORIGIN|IROH_RELAY_URL))$/;

/** Reads the words with the bridge's own options, so that a mistake shows now and not at the next login. */
function parseBridgeLine(program: Parser, words: readonly string[]): { parsed: Parser; tail: string[] } {
  const [protocol, ...rest] = words[0] === 'thunderbolt' ? words.slice(1) : words;
  const split = rest.includes('--') ? rest.indexOf('--') : rest.length;
  const isBridge = protocol === 'mcp' || protocol === 'acp';
  const parsed = isBridge ? program.commands.find((command) => command.name() === protocol) : undefined;
  const stray = parsed && Object.values(parsed.parseOptions(rest.slice(0, split))).flat();
  if (!parsed || stray?.length) {
    throw new UserError(
      "That is not a bridge's command line.",
      'Write it as: thunderbolt service install mcp|acp [options] -- <command...>',
    );
  }
  // Commander reads an option's variable, such as the relay's, only in a whole parse. This one must start no bridge.
  parsed.action(() => {}).parse([], { from: 'user' });
  return { parsed, tail: rest.slice(split + 1) };
}

/** Nobody would see a URL that changed at each start. */
function withLastingToken(config: BridgeConfig, name: string): BridgeConfig {
  const { listener } = config;
  if (listener.transport !== 'wss') return config;
  return { ...config, listener: { ...listener, tokenFile: resolve(listener.tokenFile ?? serviceTokenPath(name)) } };
}

async function describeAddress({ listener }: BridgeConfig, name: string): Promise<string> {
  if (listener.transport === 'iroh') {
    // With the key made now, the command below works even before the service has started.
    await loadIdentity(name);
    return `\`thunderbolt iroh pair --name ${name}\` shows its ticket.`;
  }
  const url = webSocketUrl(listener.port, await loadToken(listener.tokenFile));
  return `Its URL is ${url}${listener.port === 0 ? ', with the port that `thunderbolt status` shows' : ''}`;
}

async function requireFreeName(name: string, file: string, { force }: InstallFlags): Promise<void> {
  if (existsSync(file)) {
    if (force) return;
    throw new UserError(
      `The service "${name}" exists.`,
      'Replace it with --force, or give this bridge its own --name.',
    );
  }
  if ((await runningBridges()).some((bridge) => bridge.name === name)) {
    throw new UserError(`A bridge named "${name}" is running.`, `End it first with \`thunderbolt stop ${name}\`.`);
  }
}

export async function serviceInstall(program: Parser, words: readonly string[], flags: InstallFlags): Promise<void> {
  const manager = findManager(flags.format);
  const { parsed, tail } = parseBridgeLine(program, words);
  const typed = readBridgeConfig(parsed, tail);
  await prepareTarget(typed.target);
  const name = typed.name ?? typed.protocol;
  const bridge = withLastingToken(typed, name);
  const runsOurAgent = ` ${tail.join(' ')}`.includes(' acp serve');
  const variables = {
    ...readServiceSettings(name).variables,
    ...variablesMatching(PRIVATE),
    ...(runsOurAgent && variablesMatching(MODEL_KEYS)),
    ...readVariables(flags.env),
  };
  const directory = process.cwd();
  const unit = manager.render({
    name,
    command: [...lastingSelfCommand(), 'service', 'run', name],
    directory,
    environment: { ...variablesMatching(PLAIN), THUNDERBOLT_HOME: stateFolder() },
  });
  if (flags.print) return print(unit.trimEnd());

  const file = serviceFile(manager, name);
  await requireFreeName(name, file, flags);
  const address = await describeAddress(bridge, name);
  const { logLevel, json } = parsed.opts();
  await saveServiceSettings(name, { variables, directory, bridge, output: { logLevel, json } });
  await writePrivate(file, unit);
  print(`Wrote ${file}`);
  await manager.start(name, file);
  print(`The bridge "${name}" is started, and will be at each login.`, address);
}
