import type { Server } from './registry/available.ts';

export type Ruling = 'allow' | 'ask' | 'deny';

function matchesGlob(glob: string, name: string): boolean {
  const source = glob.replace(/\*+|\W/g, (token) =>
    token.startsWith('*') ? '.*' : token === '?' ? '.' : `\\${token}`,
  );
  return new RegExp(`^${source}$`, 's').test(name);
}

/** A rule may name the tool as its server does, or as the client sees it. */
export function matchingRules(globs: readonly string[] | undefined, names: readonly string[]): string[] {
  return globs?.filter((glob) => names.some((name) => matchesGlob(glob, name))) ?? [];
}

export function ruleOn({ entry, project }: Server, names: readonly string[]): Ruling {
  const ruling = (['deny', 'ask', 'allow'] as const).find((kind) => matchingRules(entry[kind], names).length > 0);
  if (ruling) return ruling;
  if (entry.allow?.length || entry.ask?.length) return 'deny';
  return project ? 'ask' : 'allow';
}
