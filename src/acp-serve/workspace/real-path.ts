import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { dirname, join, parse, sep } from 'node:path';
import { limits } from '../limits.ts';

export interface TracedPath {
  /** Free of links, whether or not anything exists there. */
  real: string;
  /** The links that were followed. */
  links: string[];
}

const SEPARATORS = sep === '/' ? '/' : /[\\/]/;

/** `lstat`, with `undefined` for any failure. The real cause is reported when the path is then used. */
export function peek(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The name as the folder has it. Accents can be stored composed or decomposed, and a model cannot see which. */
function storedSpelling(folder: string, name: string): string {
  if (name.normalize('NFD') === name.normalize('NFC')) return name;
  try {
    return readdirSync(folder).find((entry) => entry.normalize() === name.normalize()) ?? name;
  } catch {
    return name;
  }
}

/** Where an absolute path leads. Unlike `realpath`, it follows dangling links too. `undefined` for a loop. */
export function trace(path: string, followLast: boolean): TracedPath | undefined {
  let real = parse(path).root;
  const ahead = path.slice(real.length).split(SEPARATORS);
  const links: string[] = [];
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (name === '' || name === '.') continue;
    let next = name === '..' ? dirname(real) : join(real, name);
    if (!peek(next)) next = join(real, storedSpelling(real, name));
    const stats = peek(next);
    if (!stats?.isSymbolicLink()) {
      // macOS and Windows ignore case and have short names, so the system is asked for the stored name.
      real = stats && process.platform !== 'linux' ? realpathSync.native(next) : next;
    } else if (ahead.length === 0 && !followLast) real = next;
    else {
      if (links.push(next) > limits.file.links) return undefined;
      const target = readlinkSync(next);
      const { root } = parse(target);
      real = root || real;
      ahead.unshift(...target.slice(root.length).split(SEPARATORS));
    }
  }
  return { real, links };
}
