import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { expandTilde } from '../../base/paths.ts';
import { findServers } from './config-document.ts';
import { isTable, type Table, Variables } from './config-variables.ts';
import { type Entry, entryProblems, nameKey, withoutBlanks } from './entry.ts';

/** One server of an editor's config, in our terms. It can be used only if it has no problems. */
export interface Candidate {
  entry: Entry;
  problems: string[];
  /** The user's variables that it takes, with their values. */
  variables: Map<string, string | undefined>;
  ignoredKeys: string[];
}

/** Reads a setting that editors name differently: the first of the keys that is present counts. */
type Take = (...keys: string[]) => unknown;

const KNOWN_TYPES = /^(?:stdio|sse|(?:streamable[-_]?)?http|local|remote)$/i;

/** `String` would throw on a table that has a key named "toString". */
const asText = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));

/** Some editors take the whole command line in one text, or in one list. */
function splitCommand(command: unknown, args: unknown): Table {
  if (args != null && !Array.isArray(args)) return { command, args };
  const isLine = typeof command === 'string' && !/["'\\]/.test(command) && !existsSync(command);
  const [program, ...rest] = isLine ? command.trim().split(/\s+/) : [command].flat();
  return { command: program, args: [...rest, ...(args ?? [])] };
}

function readRules(take: Take, problems: string[]): Table {
  const tools = take('tools', 'includeTools', 'enabled_tools');
  const { allow, ask, deny, ...strange }: Table = isTable(tools) ? tools : { allow: tools };
  problems.push(...Object.keys(strange).map((key) => `tools.${key}: is not one of allow, ask and deny`));
  const denied = take('disabledTools', 'excludeTools', 'disabled_tools') ?? deny;
  // An empty list of tools allows none, whereas no rule at all would allow every one.
  return { allow, ask, deny: Array.isArray(tools) && tools.length === 0 ? ['*'] : denied };
}

function convert(name: unknown, server: Table, directory: string): Candidate {
  const unread = new Set(Object.keys(server).filter((key) => key !== 'name' && key !== 'description'));
  const take: Take = (...keys) => keys.filter((key) => unread.delete(key)).map((key) => server[key] ?? undefined)[0];
  const variables = new Variables(directory);
  const { problems } = variables;

  const type = asText(take('type', 'transport') ?? 'stdio');
  if (!KNOWN_TYPES.test(type)) problems.push(`type: "${type}" is not supported`);
  if (name != null && typeof name !== 'string') problems.push(`name: ${asText(name)} is not text`);
  if (take('envFile')) problems.push('envFile: is not supported; move its variables to env');
  const cwd = variables.fillPaths(take('cwd'));
  const [enabled, timeout] = [take('enabled'), take('timeout_seconds', 'tool_timeout_sec')];
  const entry = withoutBlanks({
    name: asText(name ?? '')
      .normalize()
      .trim(),
    ...splitCommand(variables.fillPaths(take('command')) || undefined, variables.fillPaths(take('args'))),
    env: variables.fill(take('env')),
    directory: typeof cwd === 'string' ? resolve(directory, expandTilde(cwd)) : cwd,
    url: variables.fill(take('url', 'serverUrl', 'httpUrl')) || undefined,
    sse: type.toLowerCase() === 'sse' || undefined,
    headers: variables.fill(take('headers', 'http_headers')),
    prefix: take('prefix') || undefined,
    ...readRules(take, problems),
    timeout: timeout === undefined ? undefined : Number(asText(timeout)),
    disabled: take('disabled') || (typeof enabled === 'boolean' ? !enabled : enabled) || undefined,
  });
  // A URL with an unfilled variable has been reported already, and would be reported again as invalid.
  if (problems.length === 0 || !entry.url) problems.push(...entryProblems(entry));
  return { entry: entry as Entry, problems, variables: variables.taken, ignoredKeys: [...unread] };
}

/** Throws only if the file cannot be read at all. Relative paths start at `directory`. */
export function readEditorConfig(text: string, source: string, directory: string): Candidate[] {
  const names = new Set<string>();
  return findServers(text, source).map(([name, server]) => {
    const candidate = convert(name, isTable(server) ? server : {}, directory);
    if (names.has(nameKey(asText(name ?? '')))) candidate.problems.push('its name is in use twice');
    names.add(nameKey(asText(name ?? '')));
    return candidate;
  });
}
