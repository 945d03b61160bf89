import { text as readAll } from 'node:stream/consumers';
import { UserError } from '../../base/errors.ts';
import { realPath } from '../../base/paths.ts';
import { SECOND } from '../../base/units.ts';
import { grantedPaths } from '../../child/sandbox/mounts.ts';
import type { Entry } from '../../hub/registry/entry.ts';
import { union } from '../../hub/registry/prepare.ts';

/** The options that `mcp add` and `mcp set` share. */
export interface ServerFlags {
  env?: string[];
  header?: string[];
  prefix?: string;
  allow?: string[];
  ask?: string[];
  deny?: string[];
  timeout?: number;
  allowPath?: string[];
  readPath?: string[];
  network?: boolean;
  sandbox?: boolean;
  sse?: boolean;
  unset?: string[];
  json?: boolean;
}

type Pairs = Record<string, string>;

const CLEARABLE = { prefix: 'prefix', timeout: 'timeout', sse: 'sse' } as const;
const LISTS = {
  allow: 'allow',
  ask: 'ask',
  deny: 'deny',
  'allow-path': 'allowPaths',
  'read-path': 'readPaths',
} as const;
const TABLES = { env: 'env', header: 'headers' } as const;

/** Values that were left off the command line: from a hidden prompt, or from stdin, a line each if there are several. */
async function askForValues(names: readonly string[]): Promise<string[]> {
  const values: string[] = [];
  if (process.stdin.isTTY) {
    const [{ password }, { answerTo }] = await Promise.all([import('@clack/prompts'), import('../prompts.ts')]);
    for (const name of names) values.push(await answerTo(password({ message: name })));
  } else if (names.length > 0) {
    const text = (await readAll(process.stdin)).replace(/\r?\n$/, '');
    values.push(...(names.length === 1 ? [text] : text.split(/\r?\n/)));
  }
  const missing = names.find((_, index) => !values[index]);
  if (missing) throw new UserError(`No value was given for ${missing}.`, 'Type it at the prompt, or pipe it in.');
  return values;
}

async function readPairs({ env = [], header = [] }: ServerFlags): Promise<{ env: Pairs; headers: Pairs }> {
  const pairs = [...env.map((text) => text.split(/=(.*)/s)), ...header.map((text) => text.split(/:\s*(.*)/s))];
  const bare = pairs.filter((pair) => pair.length === 1);
  if (bare.some(([name]) => !/^[\w.-]+$/.test(name ?? ''))) {
    throw new UserError('A name is missing its separator.', 'Write --env NAME=value and --header Name:value.');
  }
  (await askForValues(bare.flat())).forEach((value, index) => void bare[index]?.push(value));
  return { env: Object.fromEntries(pairs.slice(0, env.length)), headers: Object.fromEntries(pairs.slice(env.length)) };
}

function without(entry: Entry, setting: string): Entry {
  const [option = '', value] = setting.replace(/^--/, '').split(/[=:](.*)/s);
  const list = LISTS[option as keyof typeof LISTS];
  const table = TABLES[option as keyof typeof TABLES];
  const key = list ?? table ?? CLEARABLE[option as keyof typeof CLEARABLE];
  if (typeof key !== 'string') {
    throw new UserError(
      `"${option}" cannot be unset.`,
      `Name one of: ${Object.keys({ ...TABLES, ...LISTS, ...CLEARABLE }).join(', ')}.`,
    );
  }
  if (value === undefined) return { ...entry, [key]: undefined };
  const rest = list
    ? entry[list]?.filter((item) => item !== value && item !== realPath(value))
    : Object.fromEntries(Object.entries(entry[table] ?? {}).filter(([name]) => name !== value));
  if (JSON.stringify(rest) !== JSON.stringify(entry[key] ?? rest)) return { ...entry, [key]: rest };
  throw new UserError(`It has no ${option} "${value}".`, '`thunderbolt mcp get` shows what it has.');
}

/** Asks for what it has to, and gives the change that the flags stand for. */
export async function changeFrom(flags: ServerFlags): Promise<(entry: Entry) => Entry> {
  const { env, headers } = await readPairs(flags);
  const [allowPaths, readPaths] = [grantedPaths(flags.allowPath), grantedPaths(flags.readPath)];
  const rules = union(flags.allow, flags.ask, flags.deny);
  // A glob or a path that is named again moves to its new list.
  const merged = (old: string[] = [], added: string[] | undefined, moved: string[]): string[] =>
    union(
      old.filter((item) => !moved.includes(item)),
      added,
    );
  const toggled = (flag: boolean | undefined, old: boolean | undefined): false | undefined =>
    (flag ?? old) === false ? false : undefined;
  const newHeaders = Object.keys(headers).map((name) => name.toLowerCase());
  return (before) => {
    const entry = (flags.unset ?? []).reduce(without, before);
    const otherHeaders = Object.entries(entry.headers ?? {}).filter(
      ([name]) => !newHeaders.includes(name.toLowerCase()),
    );
    return {
      ...entry,
      env: { ...entry.env, ...env },
      headers: { ...Object.fromEntries(otherHeaders), ...headers },
      sse: flags.sse ?? entry.sse,
      prefix: flags.prefix ?? entry.prefix,
      allow: merged(entry.allow, flags.allow, rules),
      ask: merged(entry.ask, flags.ask, rules),
      deny: merged(entry.deny, flags.deny, rules),
      timeout: flags.timeout ? flags.timeout / SECOND : entry.timeout,
      allowPaths: merged(entry.allowPaths, allowPaths, readPaths),
      readPaths: merged(entry.readPaths, readPaths, allowPaths),
      network: toggled(flags.network, entry.network),
      sandbox: toggled(flags.sandbox, entry.sandbox),
    };
  };
}
