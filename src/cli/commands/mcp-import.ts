import { createReadStream } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { errorCode, UserError } from '../../base/errors.ts';
import { isSecretName } from '../../base/secrets.ts';
import { plural, printable } from '../../base/text.ts';
import { formatSize } from '../../base/units.ts';
import { decodeText } from '../../base/utf8.ts';
import { limits } from '../../hub/limits.ts';
import { type Candidate, readEditorConfig } from '../../hub/registry/editor-config.ts';
import { type Entry, isNamed } from '../../hub/registry/entry.ts';
import { withNamedPaths } from '../../hub/registry/prepare.ts';
import { forgetServer, updateRegistry } from '../../hub/registry/registry.ts';
import { describeServer, serverToJson, warnIfNotRunnable } from '../hub/describe.ts';
import { note, print, printJson } from '../terminal.ts';

async function readSource(file: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > limits.configFile) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new UserError(
      `Cannot read ${file} (${errorCode(error)}).`,
      'Give the path of a config file, or - for stdin.',
      { cause: error },
    );
  }
  if (size > limits.configFile) {
    throw new UserError(`${file} is over ${formatSize(limits.configFile)}.`, 'Import only its block of servers.');
  }
  return decodeText(Buffer.concat(chunks), file === '-' ? 'stdin' : file);
}

/** Relative paths in an editor's config start at the project, and an editor keeps its config in a dot folder there. */
function projectOf(file: string): string {
  const folder = file === '-' ? process.cwd() : dirname(resolve(file));
  return file !== '-' && basename(folder).startsWith('.') ? dirname(folder) : folder;
}

function requireNoProblems(candidates: readonly Candidate[], registered: readonly Entry[]): void {
  const problems = candidates.flatMap(({ entry, problems }, index) => {
    const isTaken = registered.some(isNamed(`${entry.name}`));
    return [
      ...problems,
      ...(isTaken ? ['is registered already; `thunderbolt mcp remove` it to import it again'] : []),
    ].map((problem) => `${entry.name ?? `server ${index + 1}`}: ${problem}`);
  });
  for (const problem of problems) note(`- ${problem}`);
  if (problems.length > 0) {
    throw new UserError(`The file has ${plural(problems.length, 'problem')}.`, 'Nothing was imported.');
  }
}

export async function mcpImport(file: string, { sandbox, json }: { sandbox: boolean; json?: boolean }): Promise<void> {
  const directory = projectOf(file);
  const candidates = readEditorConfig(await readSource(file), file === '-' ? 'stdin' : file, directory);
  const secrets = candidates.flatMap(({ variables }) =>
    [...variables].flatMap(([name, value]) => (value && isSecretName(name) ? value : [])),
  );
  let added: Entry[] = [];
  await updateRegistry((entries) => {
    requireNoProblems(candidates, entries);
    added = candidates.map(({ entry }) =>
      withNamedPaths(sandbox || entry.url ? entry : { ...entry, sandbox }, directory),
    );
    for (const { name } of added) forgetServer(name);
    return [...entries, ...added];
  }, secrets);

  const shown = added.map((entry) => ({ entry, secrets }));
  if (json) printJson(shown.map(serverToJson));
  else
    print(
      ...shown.flatMap((server) => [printable(server.entry.name), ...describeServer(server)]),
      `Imported ${plural(added.length, 'server')}.`,
    );
  for (const { entry, ignoredKeys } of candidates) {
    if (ignoredKeys.length > 0) note(`note: "${entry.name}" was imported without ${ignoredKeys.join(', ')}.`);
  }
  for (const entry of added) if (!entry.disabled) warnIfNotRunnable({ entry });
}
