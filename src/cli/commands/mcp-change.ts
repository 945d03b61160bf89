import { UserError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import { availableServers, findServer, type Server } from '../../hub/registry/available.ts';
import { type Entry, requireValid } from '../../hub/registry/entry.ts';
import { withNamedPaths } from '../../hub/registry/prepare.ts';
import { overrideProjectServer } from '../../hub/registry/project.ts';
import { findEntry, forgetServer, updateRegistry } from '../../hub/registry/registry.ts';
import { describeServer, serverToJson, warnIfNotRunnable } from '../hub/describe.ts';
import { changeFrom, type ServerFlags } from '../hub/server-flags.ts';
import { print, printJson } from '../terminal.ts';

async function changeServer(name: string, change: (entry: Entry) => Entry): Promise<Server> {
  const server = findServer((await availableServers(process.cwd())).servers, name);
  let entry = requireValid(change(server.entry));
  if (server.project) {
    const { prefix, allow, ask, deny, timeout, allowPaths, readPaths, network, disabled = false } = entry;
    const fixed = ({ env, headers, sse, sandbox }: Entry): string => JSON.stringify([env, headers, sse, sandbox]);
    if (fixed(entry) !== fixed(server.entry)) {
      throw new UserError(
        "A project's server is always sandboxed, and its variables and headers are the project's.",
        'To change those, add it as your own.',
      );
    }
    await overrideProjectServer(server.project.directory, name, {
      prefix,
      allow,
      ask,
      deny,
      timeout,
      allowPaths,
      readPaths,
      network,
      disabled,
    });
  } else {
    await updateRegistry((entries) => {
      const current = findEntry(entries, name);
      entry = requireValid(change(current));
      if (current.sandbox === false && entry.sandbox !== false) entry = withNamedPaths(entry, process.cwd());
      return entries.with(entries.indexOf(current), entry);
    });
  }
  return { ...server, entry };
}

export async function mcpSet(name: string, flags: ServerFlags): Promise<void> {
  const server = await changeServer(name, await changeFrom(flags));
  if (flags.json) printJson(serverToJson(server));
  else print(`Changed "${printable(server.entry.name)}", for new connections.`, ...describeServer(server));
  warnIfNotRunnable(server);
}

export async function mcpSwitch(name: string, isOn: boolean): Promise<void> {
  const { entry } = await changeServer(name, (before) => ({ ...before, disabled: isOn ? undefined : true }));
  print(`${isOn ? 'Enabled' : 'Disabled'} "${printable(entry.name)}", for new connections.`);
}

export async function mcpRemove(name: string): Promise<void> {
  await updateRegistry((entries) => entries.toSpliced(entries.indexOf(findEntry(entries, name)), 1));
  forgetServer(name);
  print(`Removed "${printable(name)}", with its secrets and its sandbox's home.`);
}
