import type { Dirent } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/v4';
import { limits } from '../limits.ts';
import { readFolder } from '../workspace/files.ts';
import { defineTool, pathArgument } from './tool.ts';

const mark = (entry: Dirent): string => (entry.isDirectory() ? '/' : entry.isSymbolicLink() ? '@' : '');

export const list = defineTool({
  name: 'list',
  kind: 'search',
  description: 'Lists one folder. A name ends in / for a folder, and in @ for a link.',
  input: z.object({ path: pathArgument.optional() }),
  title: ({ path }) => `List ${path || '.'}`,
  paths: ({ path }) => [path],
  async run({ path = '.' }, { workspace }) {
    const place = workspace.locate(path, 'read');
    const entries = readFolder(place).sort((a, b) => (a.name < b.name ? -1 : 1));
    const shown = entries
      .slice(0, limits.output.paths)
      .filter((entry) => !entry.isDirectory() || workspace.tryLocate(join(place.real, entry.name), 'read'))
      .map((entry) => entry.name + mark(entry));
    const more = entries.length - limits.output.paths;
    if (more > 0) shown.push(`[${more} more entries. Use glob with a pattern to find particular ones.]`);
    return { text: shown.join('\n') || '[The folder is empty.]' };
  },
});
