import { createHash } from 'node:crypto';
import { isAbsolute } from 'node:path';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { expandTilde } from '../../base/paths.ts';
import { DAY, SECOND } from '../../base/units.ts';

const text = z.string().regex(/^[^\0]*$/, 'must not hold a NUL character');
const path = text.refine((value) => isAbsolute(expandTilde(value)), 'must be an absolute path');
const globs = z.array(text.min(1));

const COMMAND_ONLY = ['args', 'env', 'directory', 'allowPaths', 'readPaths', 'network', 'sandbox'] as const;
const URL_ONLY = ['headers', 'sse'] as const;

export const entrySchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[^\p{Cc},\s-][^\p{Cc},]{0,99}$/u, 'must be 1 to 100 characters, without commas or a leading "-"'),
    command: text.min(1).optional(),
    args: z.array(text).optional(),
    env: z.record(z.string().regex(/^[^=\0\s]+$/, 'is not a variable name'), text).optional(),
    directory: path.optional(),
    url: z
      .string()
      .refine(
        (url) => url.includes('${sealed:') || (/^https?:\/\//i.test(url) && URL.canParse(url)),
        'must be an http(s) URL',
      )
      .optional(),
    sse: z.boolean().optional(),
    headers: z
      .record(
        z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name'),
        z.string().regex(/^[\t -~]*$/, 'must be one line of ASCII'),
      )
      .optional(),
    prefix: z
      .string()
      .regex(/^[\w-]{1,32}$/, 'must be up to 32 letters, digits, "-" and "_"')
      .optional(),
    allow: globs.optional(),
    ask: globs.optional(),
    deny: globs.optional(),
    /** In seconds. */
    timeout: z
      .number()
      .positive()
      .max(DAY / SECOND)
      .optional(),
    allowPaths: z.array(path).optional(),
    readPaths: z.array(path).optional(),
    network: z.boolean().optional(),
    sandbox: z.boolean().optional(),
    disabled: z.boolean().optional(),
  })
  .superRefine((entry, context) => {
    const complain = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', message, path });
    if ((entry.command === undefined) === (entry.url === undefined)) {
      return complain('needs exactly one of command and url');
    }
    for (const key of entry.url ? COMMAND_ONLY : URL_ONLY) {
      if (entry[key] !== undefined) complain(`goes only with a ${entry.url ? 'command' : 'url'}`, key);
    }
    if (entry.sandbox === false && entry.network === false) {
      complain('can be turned off only in the sandbox', 'network');
    }
  });

/** A registered server, as stored. Any of its texts may hold sealed secrets. */
export type Entry = z.infer<typeof entrySchema>;

export function describeIssue(issue: z.core.$ZodIssue): string {
  return issue.code === 'invalid_key'
    ? (issue.issues[0]?.message ?? issue.message)
    : issue.message.replace(/^Invalid input: /, '');
}

/** What is wrong with an entry. Values are never quoted, since they may be secrets. */
export function entryProblems(candidate: unknown): string[] {
  const issues = entrySchema.safeParse(candidate).error?.issues ?? [];
  return issues.map((issue) => [issue.path.join('.'), describeIssue(issue)].filter(Boolean).join(': '));
}

/** Leaves out what is empty, so that the file shows only what was set. */
export function withoutBlanks<T extends object>(entry: T): T {
  const isBlank = (value: unknown): boolean =>
    value == null || (typeof value === 'object' && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(entry).filter(([, value]) => !isBlank(value))) as T;
}

export function requireValid(candidate: Entry): Entry {
  const entry = withoutBlanks(candidate);
  const problems = entryProblems(entry);
  if (problems.length > 0) {
    throw new UserError(`That server is not valid (${problems.join('; ')}).`, 'Nothing was changed.');
  }
  return entry;
}

/** Names are compared by this key, so case, outer spaces and the encoding of accents make no difference. */
export const nameKey = (name: string): string => name.normalize().trim().toLowerCase();

export const isNamed =
  (name: string) =>
  (entry: { name: string }): boolean =>
    nameKey(entry.name) === nameKey(name);

/** A file name for what belongs to a server. `owner` is the project, for a server that is not the user's own. */
export function fileNameOf(name: string, owner = ''): string {
  const hash = createHash('sha256')
    .update(`${owner}\0${nameKey(name)}`)
    .digest('hex');
  return `${nameKey(name)
    .replace(/[^\w-]+/g, '_')
    .slice(0, 30)}-${hash.slice(0, 16)}`;
}

/** Applies `change` to each text that can hold a secret. `isSecret` means that the whole text counts as one. */
export function mapTexts(entry: Entry, change: (text: string, isSecret: boolean) => string): Entry {
  const values = (record: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, true)]));
  const { args, url, env, headers } = entry;
  return withoutBlanks({
    ...entry,
    args: args?.map((arg) => change(arg, false)),
    url: url && change(url, false),
    env: values(env),
    headers: values(headers),
  });
}
