import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { PROVIDERS } from '../../acp-serve/models/providers.ts';
import { OAUTH_VARIABLE } from '../../acp-serve/models/settings.ts';
import { UserError } from '../../base/errors.ts';
import { variablesMatching } from '../../child/command.ts';
import { lastingSelfCommand } from '../../child/self.ts';
import { runningBridges } from '../../daemon/control.ts';
import {
  SERVICE_VARIABLE,
  saveVariables,
  serviceTokenPath,
  storedVariables,
} from '../../daemon/service/private-settings.ts';
import { writePrivate } from '../../state/files.ts';
import { stateFolder } from '../../state/paths.ts';
import type { Protocol } from '../../transports/channel.ts';
import { loadToken, webSocketUrl } from '../../transports/websocket/token.ts';
import { requireFittingFlags } from '../doors/door.ts';
import { print } from '../terminal.ts';
import { readVariables } from '../variables.ts';
import { wrap } from '../wrapped.ts';
import type { BridgeFlags } from './bridge.ts';
import { findManager, type ServiceFormat, serviceFile } from './service.ts';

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

/** A sandbox's `--env NAME=value` becomes `--env NAME`, since the value is stored privately. */
function withoutValues(words: readonly string[]): string[] {
  return words.map((word, index) =>
    word.replace(words[index - 1] === '--env' ? /^(\w+)=.*/s : /^(--env=\w+)=.*/s, '$1'),
  );
}

/** Reads the command line with the bridge's own options, so that a mistake shows now and not at the next login. */
async function readBridgeLine(
  program: Command,
  words: readonly string[],
): Promise<{ protocol: string; flags: BridgeFlags; rest: string[] }> {
  const [protocol = '', ...rest] = words[0] === 'thunderbolt' ? words.slice(1) : words;
  const split = rest.includes('--') ? rest.indexOf('--') : rest.length;
  const bridge = ['mcp', 'acp'].includes(protocol)
    ? program.commands.find((command) => command.name() === protocol)
    : undefined;
  const stray = bridge && Object.values(bridge.parseOptions(rest.slice(0, split))).flat();
  if (!bridge || stray?.length) {
    throw new UserError(
      "That is not a bridge's command line.",
      'Write it as: thunderbolt service install mcp|acp [options] -- <command...>',
    );
  }
  requireFittingFlags(bridge.opts());
  await wrap(protocol as Protocol, rest.slice(split + 1), bridge.opts());
  return { protocol, flags: bridge.opts(), rest: [...withoutValues(rest.slice(0, split)), ...rest.slice(split)] };
}

export async function serviceInstall(program: Command, words: readonly string[], options: InstallFlags): Promise<void> {
  const manager = findManager(options.format);
  const { protocol, flags, rest } = await readBridgeLine(program, words);
  const name = flags.name ?? protocol;
  const runsOurAgent = rest.join(' ').includes(' acp serve');
  const variables = {
    ...storedVariables(name),
    ...variablesMatching(PRIVATE),
    ...(runsOurAgent && variablesMatching(MODEL_KEYS)),
    ...readVariables(options.env),
    ...readVariables(flags.env),
  };
  // Nobody would see a URL that changed at each start.
  const tokenFile = flags.transport === 'wss' ? resolve(flags.tokenFile ?? serviceTokenPath(name)) : undefined;
  const content = manager.render({
    name,
    command: [
      ...lastingSelfCommand(),
      protocol,
      ...(tokenFile && !flags.tokenFile ? ['--token-file', tokenFile] : []),
      ...rest,
    ],
    directory: process.cwd(),
    environment: { ...variablesMatching(PLAIN), THUNDERBOLT_HOME: stateFolder(), [SERVICE_VARIABLE]: name },
  });
  if (options.print) return print(content.trimEnd());

  const file = serviceFile(manager, name);
  if (existsSync(file) && !options.force) {
    throw new UserError(
      `The service "${name}" exists.`,
      'Replace it with --force, or give this bridge its own --name.',
    );
  }
  if (!existsSync(file) && (await runningBridges()).some((bridge) => bridge.name === name)) {
    throw new UserError(`A bridge named "${name}" is running.`, `End it first with \`thunderbolt stop ${name}\`.`);
  }
  const url = tokenFile && webSocketUrl(flags.port, await loadToken(tokenFile));
  await saveVariables(name, variables);
  await writePrivate(file, content);
  print(`Wrote ${file}`);
  await manager.start(name, file);
  print(
    `The bridge "${name}" is started, and will be at each login.`,
    url
      ? `Its URL is ${url}${flags.port === 0 ? ', with the port that `thunderbolt status` shows' : ''}`
      : `\`thunderbolt iroh pair --name ${name}\` shows its ticket.`,
  );
}
