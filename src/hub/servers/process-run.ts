import { UserError } from '../../base/errors.ts';
import { absolutePath } from '../../base/paths.ts';
import { within } from '../../base/wait.ts';
import { type ChildOptions, startChild } from '../../child/child.ts';
import { findProgram, variablesMatching } from '../../child/command.ts';
import { ambientVariables, sandboxed } from '../../child/sandbox/sandbox.ts';
import { pathIn } from '../../child/search-path.ts';
import { limits } from '../limits.ts';
import type { Server } from '../registry/available.ts';
import { readProject } from '../registry/project.ts';
import { sandboxHome } from '../registry/registry.ts';
import { StreamTransport } from '../stream-transport.ts';
import { isSandboxed, programOf, requireSandboxFor } from './runnable.ts';
import type { ServerRun } from './server-run.ts';

/** What programs expect to find, on any system, when there is no sandbox to provide it. */
const BASICS =
  /^(?:PATH|PATHEXT|HOME|USER|LOGNAME|SHELL|TMPDIR|TEMP|(?:LOCAL)?APPDATA|USERPROFILE|SYSTEMROOT|COMSPEC)$/i;

function launchOptions(server: Server): ChildOptions {
  const { entry, project } = server;
  const program = programOf(server);
  const { args = [], allowPaths = [], readPaths = [] } = entry;
  const directory = entry.directory && absolutePath(entry.directory);
  // A proxy's password is the user's secret, and a project was not shown it.
  const ambient = Object.entries(ambientVariables()).filter(([, value]) => !(project && value.includes('@')));
  const variables = { ...Object.fromEntries(ambient), ...entry.env };
  if (!isSandboxed(server)) {
    const environment = { ...variablesMatching(BASICS), ...variables };
    return { command: [findProgram(program, pathIn(environment)), ...args], directory, environment };
  }
  return sandboxed(requireSandboxFor(server), [program, ...args], variables, {
    home: sandboxHome(entry.name, project?.directory),
    writable: allowPaths.map(absolutePath),
    readable: [...readPaths.map(absolutePath), ...(project ? [project.directory] : [])],
    network: entry.network ?? true,
    searchPath: project ? undefined : entry.env?.PATH,
    directory,
  });
}

export async function openProcess(server: Server, onOutput: (line: string) => void): Promise<ServerRun> {
  const { project } = server;
  // A server can start long after the hub has read the project.
  if (project && (await readProject(project.directory))?.digest !== project.digest) {
    throw new UserError(
      'The project has changed since it was trusted.',
      'Run `thunderbolt trust` there, and connect again.',
    );
  }
  const child = startChild({ ...launchOptions(server), onErrorLine: onOutput });
  const transport = new StreamTransport(child.stdout, child.stdin, onOutput);
  const lost = child.exited.then(async ({ description }) => {
    await within(limits.farewell, transport.ended);
    return `it ${description}`;
  });
  return { transport, lost, close: child.stop };
}
