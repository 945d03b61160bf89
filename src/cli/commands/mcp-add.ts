import { UserError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import { isNamed } from '../../hub/registry/entry.ts';
import { withNamedPaths } from '../../hub/registry/prepare.ts';
import { forgetServer, updateRegistry } from '../../hub/registry/registry.ts';
import { describeServer, serverToJson, warnIfNotRunnable } from '../hub/describe.ts';
import { changeFrom, type ServerFlags } from '../hub/server-flags.ts';
import { print, printJson } from '../terminal.ts';

export async function mcpAdd(
  name: string,
  url: string | undefined,
  [command, ...args]: readonly string[],
  flags: ServerFlags,
): Promise<void> {
  if ((url === undefined) === (command === undefined) || (url && !/^https?:/i.test(url.trim()))) {
    throw new UserError(
      'A server has either a URL or a command.',
      'Write `mcp add <name> <url>`, or `mcp add <name> -- <command...>`.',
    );
  }
  const change = await changeFrom(flags);
  const entry = withNamedPaths(
    change({ name: name.normalize().trim(), url: url?.trim(), command, args }),
    process.cwd(),
  );
  await updateRegistry((entries) => {
    if (entries.some(isNamed(name))) {
      throw new UserError(`There already is a server "${name}".`, 'Change it with `mcp set`, or remove it first.');
    }
    forgetServer(name);
    return [...entries, entry];
  });
  if (flags.json) printJson(serverToJson({ entry }));
  else print(`Added "${printable(entry.name)}".`, ...describeServer({ entry }));
  warnIfNotRunnable({ entry });
}
