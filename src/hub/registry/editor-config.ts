import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { stripComments } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import { UserError } from '../../base/errors.ts';
import { expandTilde, isWithin, realPath } from '../../base/paths.ts';
import { type Entry, entryProblems, isNamed, withoutBlanks } from './entry.ts';
import { parseJsonDocument } from './jsonc.ts';

type Table = Record<string, unknown>;

/** One server of an editor's config, in our terms. It can be used only if it has no problems. */
export interface Candidate {
  entry: Entry;
  problems: string[];
  /** The user's variables that it takes, with their values. */
  variables: Map<string, string | undefined>;
  ignoredKeys: string[];
}

const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** In an editor's global config, the workspace is whatever is open. Taking the home for it would grant the home. */
const isGlobal = (directory: string): boolean => isWithin(realPath(directory), realPath('~'));
const NO_WORKSPACE = "stands for an editor's open folder, and this file has none; name the folder";

function parseDocument(text: string, source: string): unknown {
  const start = stripComments(text).trimStart();
  // READMEs often show a block without the braces around it.
  if (/^"\w+"\s*:/.test(start)) return parseJsonDocument(`{${text}\n}`, source).value;
  if (start.startsWith('{') || /\.jsonc?$/i.test(source)) return parseJsonDocument(text, source).value;
  try {
    return structuredClone(parseToml(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of its message quotes the file, secrets and all.
    throw new UserError(
      `${source}, line ${error.line}, column ${error.column}: ${error.message.split('\n')[0]}.`,
      'It must be JSON or TOML, in UTF-8.',
    );
  }
}

function serversIn(document: unknown, source: string): [name: unknown, server: unknown][] {
  const top = isTable(document) ? document : {};
  const blocks = [top.mcpServers, top.servers, top.mcp_servers, isTable(top.mcp) ? top.mcp.servers : undefined].filter(
    Boolean,
  );
  if (blocks.length === 0)
    throw new UserError(`${source} lists no servers.`, 'It needs "mcpServers", "servers" or [[mcp.servers]].');
  return blocks.flatMap((block) =>
    Array.isArray(block)
      ? block.map((server): [unknown, unknown] => [server?.name, server])
      : Object.entries(Object(block)),
  );
}

/** Expands variables in every text within a value. Numbers and booleans become texts, as a shell would have them. */
function expander(directory: string, { variables, problems }: Candidate): (value: unknown) => unknown {
  const builtIn = new Map([
    ['workspaceFolder', directory],
    ['userHome', homedir()],
    ['pathSeparator', '/'],
    ['/', '/'],
  ]);
  const lookUp = (reference: string, inner: string): string => {
    const [, kind = 'env', written, fallback] = /^(?:(env|input):)?([\w.-]+)(?::-(.*))?$/s.exec(inner) ?? [];
    if (inner === 'workspaceFolder' && isGlobal(directory)) problems.push(`${reference} ${NO_WORKSPACE}`);
    else if (!builtIn.has(inner) && written === undefined)
      problems.push(`${reference} is not a variable that can be filled in`);
    if (builtIn.has(inner) || written === undefined) return builtIn.get(inner) ?? 'unset';
    // What an editor would prompt for comes from the variable of that name.
    const name = kind === 'input' ? written.toUpperCase().replace(/\W/g, '_') : written;
    const value = process.env[name] || (fallback ?? process.env[name]);
    variables.set(name, process.env[name]);
    if (value === undefined) problems.push(`the variable ${name} is not set`);
    return value ?? 'unset';
  };
  const expand = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(expand);
    if (isTable(value))
      return Object.fromEntries(
        Object.entries(value).flatMap(([key, each]) => (each === null ? [] : [[key, expand(each)]])),
      );
    return value == null ? value : String(value).replace(/\$\{([^}]*)\}/g, lookUp);
  };
  return expand;
}

/** Some editors take the whole command line in one text. */
function splitCommand(command: unknown, args: unknown): Table {
  if (Array.isArray(command))
    return { command: command[0], args: [...command.slice(1), ...(Array.isArray(args) ? args : [])] };
  const isLine = typeof command === 'string' && !/["'\\]/.test(command) && !existsSync(command);
  return isLine && (args == null || Array.isArray(args))
    ? splitCommand(command.trim().split(/\s+/), args)
    : { command, args };
}

function convert(name: unknown, server: unknown, directory: string): Candidate {
  const candidate: Candidate = { entry: { name: `${name}` }, problems: [], variables: new Map(), ignoredKeys: [] };
  if (!isTable(server)) return { ...candidate, problems: ['is not a table of settings'] };
  const unread = new Set(Object.keys(server).filter((key) => !['name', 'description'].includes(key)));
  /** The value under the first of the names that editors have for a setting. */
  const take = (...keys: string[]): unknown =>
    keys.filter((key) => unread.delete(key)).map((key) => server[key] ?? undefined)[0];
  const expand = expander(directory, candidate);

  const type = take('type', 'transport');
  if (type !== undefined && !/^(?:stdio|sse|(?:streamable[-_]?)?http|local|remote)$/i.test(`${type}`))
    candidate.problems.push(`type: "${type}" is not supported`);
  if (take('envFile')) candidate.problems.push('envFile: is not supported; move its variables to env');
  const tools = take('tools', 'includeTools', 'enabled_tools');
  const rules: Table = isTable(tools) ? tools : { allow: tools };
  const cwd = expand(take('cwd'));
  const [enabled, timeout] = [take('enabled'), take('timeout_seconds', 'tool_timeout_sec')];
  const entry = withoutBlanks({
    name: typeof name === 'string' ? name.normalize().trim() : name,
    ...splitCommand(expand(take('command')) || undefined, expand(take('args'))),
    env: expand(take('env')),
    directory: typeof cwd === 'string' ? resolve(directory, expandTilde(cwd)) : cwd,
    url: expand(take('url', 'serverUrl', 'httpUrl')) || undefined,
    sse: `${type}`.toLowerCase() === 'sse' || undefined,
    headers: expand(take('headers', 'http_headers')),
    prefix: take('prefix') || undefined,
    allow: rules.allow,
    ask: rules.ask,
    // An empty list of tools allows none, whereas no rule at all would allow every one.
    deny:
      Array.isArray(tools) && tools.length === 0
        ? ['*']
        : (take('disabledTools', 'excludeTools', 'disabled_tools') ?? rules.deny),
    timeout: timeout === undefined ? undefined : Number(timeout),
    disabled: take('disabled') || (typeof enabled === 'boolean' ? !enabled : enabled) || undefined,
  });
  const isHere = (word: unknown): boolean => /^(?:-[\w-]+=)?[./]*\.\/?$/.test(`${word}`);
  if (
    isGlobal(directory) &&
    [cwd, server.args, server.command]
      .flat()
      .flatMap((text) => `${text}`.split(' '))
      .some(isHere)
  )
    candidate.problems.push(`"." ${NO_WORKSPACE}`);
  const strangeRules = Object.keys(rules).filter((key) => !['allow', 'ask', 'deny'].includes(key));
  candidate.problems.push(...strangeRules.map((key) => `tools.${key}: is not one of allow, ask and deny`));
  if (candidate.problems.length === 0 || !entry.url) candidate.problems.push(...entryProblems(entry));
  return { ...candidate, entry: entry as Entry, ignoredKeys: [...unread] };
}

/** The servers of an `mcpServers` block, of VS Code's `servers`, or of TOML tables. Throws if the file cannot be read at all. */
export function readEditorConfig(text: string, source: string, directory: string): Candidate[] {
  const candidates = serversIn(parseDocument(text, source), source).map(([name, server]) =>
    convert(name, server, directory),
  );
  const names = candidates.map(({ entry }) => ({ name: `${entry.name}` }));
  candidates.forEach(({ problems }, index) => {
    if (names.findIndex(isNamed(names[index]?.name ?? '')) < index) problems.push('its name is in use twice');
  });
  return candidates;
}
