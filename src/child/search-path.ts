import { delimiter, isAbsolute, join } from 'node:path';
import which from 'which';

// The current directory is often an agent's workspace, where a model can write a file of any name. So a program's name
// is never looked up there, by us or by our children.

const isWindows = process.platform === 'win32';

/** The folders of a PATH, without its empty and relative entries, which lead into the current directory. */
function absoluteFolders(path = ''): string[] {
  const entries = path.split(delimiter);
  return (isWindows ? entries.map((entry) => entry.replaceAll('"', '')) : entries).filter(isAbsolute);
}

/** The program at an absolute path, if there is one. On Windows the path may lack its extension. */
export function programAt(path: string): string | undefined {
  return which.sync(path, { nothrow: true }) ?? undefined;
}

/** The absolute path of the first program of that name on the PATH. */
export function programOnPath(name: string, path = process.env.PATH): string | undefined {
  // Given a bare name, `which` would try the current directory first on Windows.
  for (const folder of absoluteFolders(path)) {
    const program = programAt(join(folder, name));
    if (program) return program;
  }
  return undefined;
}

/** Windows ignores case in the names of variables, and usually spells this one `Path`. */
const isPathVariable = (name: string): boolean => (isWindows ? name.toUpperCase() : name) === 'PATH';

/** The PATH among some variables. Of two spellings, the one that was added last counts. */
export function pathIn(variables: NodeJS.ProcessEnv = {}): string | undefined {
  return Object.entries(variables).findLast(([name]) => isPathVariable(name))?.[1];
}

/** The environment, changed so that a child does not find programs in its current directory. */
export function withoutCurrentDirectorySearch(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const changed = Object.fromEntries(Object.entries(environment).filter(([name]) => !isPathVariable(name)));
  const folders = absoluteFolders(pathIn(environment));
  // An empty PATH would itself mean the current directory.
  if (folders.length > 0) changed.PATH = folders.join(delimiter);
  if (isWindows) changed.NoDefaultCurrentDirectoryInExePath = '1';
  return changed;
}
