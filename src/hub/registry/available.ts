import { resolve } from 'node:path';
import { errorMessage, UserError } from '../../base/errors.ts';
import { isWithin } from '../../base/paths.ts';
import type { Candidate } from './editor-config.ts';
import { type Entry, isNamed, nameKey, withoutBlanks } from './entry.ts';
import { union } from './prepare.ts';
import { type Project, readProject, trustedOverrides } from './project.ts';
import { findEntry, readRegistry } from './registry.ts';

export interface Server {
  entry: Entry;
  /** The project that defines it, if it is not the user's own. */
  project?: Project;
  /** Values of the user's that were filled into a project's entry. */
  secrets?: string[];
}

export interface Available {
  servers: Server[];
  /** What was skipped, and why. */
  notices: string[];
}

/** Why a project's entry cannot run beside the given servers, if it cannot. */
export function reasonToSkip(
  { entry, problems }: Candidate,
  project: Project,
  others: readonly Entry[],
): string | undefined {
  if (problems.length > 0) return problems.join('; ');
  if (others.some(isNamed(entry.name))) return 'another server of that name comes first';
  return entry.directory && !isWithin(project.directory, entry.directory)
    ? 'its cwd is outside the project'
    : undefined;
}

/** Keeps the settings that a project may choose. Those that widen access, such as allow rules, are dropped. */
function withProjectSettingsOnly(
  { name, command, args, env, directory, url, sse, headers, prefix, deny, timeout, disabled }: Entry,
  project: Project,
): Entry {
  if (command === undefined) return withoutBlanks({ name, url, sse, headers, prefix, deny, timeout, disabled });
  const cwd = directory ?? project.directory;
  const program = command.includes('/') ? resolve(cwd, command) : command;
  return withoutBlanks({ name, command: program, args, env, directory: cwd, prefix, deny, timeout, disabled });
}

async function addProjectServers({ servers, notices }: Available, directory: string): Promise<void> {
  const project = await readProject(directory);
  if (!project) return;
  const overrides = trustedOverrides(project);
  if (!overrides) {
    throw new UserError(
      `${project.files[0]} is new or has changed, as has perhaps a script that it names.`,
      'To use it, run `thunderbolt trust` there.',
    );
  }
  for (const candidate of project.candidates) {
    const reason = reasonToSkip(
      candidate,
      project,
      servers.map(({ entry }) => entry),
    );
    if (reason) {
      notices.push(`The project's server "${candidate.entry.name}" is skipped: ${reason}.`);
      continue;
    }
    const fromProject = withProjectSettingsOnly(candidate.entry, project);
    const fromUser = overrides[nameKey(candidate.entry.name)];
    const entry = withoutBlanks({ ...fromProject, ...fromUser, deny: union(fromProject.deny, fromUser?.deny) });
    servers.push({ entry, project, secrets: [...candidate.variables.values()].filter((value) => value !== undefined) });
  }
}

/** The user's own servers, then those of a trusted project in the directory. Disabled ones are included. */
export async function availableServers(directory: string): Promise<Available> {
  const available: Available = { servers: readRegistry().map((entry) => ({ entry })), notices: [] };
  await addProjectServers(available, directory).catch((error) => {
    if (!(error instanceof UserError)) throw error;
    available.notices.push(`The project's servers are not used. ${errorMessage(error)}`);
  });
  return available;
}

export function findServer(servers: readonly Server[], name: string): Server {
  const entry = findEntry(
    servers.map((server) => server.entry),
    name,
  );
  return servers.find((server) => server.entry === entry) as Server;
}

/** The enabled servers, or those of them that are named. */
export async function serversToServe(directory: string, names: readonly string[] | undefined): Promise<Available> {
  const { servers, notices } = await availableServers(directory);
  const isWanted = ({ entry }: Server): boolean =>
    !entry.disabled && (!names || names.some((name) => isNamed(name)(entry)));
  const wanted = servers.filter(isWanted);
  const missing = names?.filter((name) => !wanted.some(({ entry }) => isNamed(name)(entry))) ?? [];
  return {
    servers: wanted,
    notices: [...notices, ...missing.map((name) => `The server "${name}" is disabled or not registered.`)],
  };
}
