import { relative } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { createRedactor } from '../../base/secrets.ts';
import { printable, shellWords } from '../../base/text.ts';
import { reasonToSkip } from '../../hub/registry/available.ts';
import type { Candidate } from '../../hub/registry/editor-config.ts';
import { nameKey } from '../../hub/registry/entry.ts';
import {
  distrustProject,
  type Project,
  readProject,
  storedOverrides,
  trustProject,
} from '../../hub/registry/project.ts';
import { readRegistry } from '../../hub/registry/registry.ts';
import { ask, canAsk, isYes } from '../question.ts';
import { field, paint, print } from '../terminal.ts';

/** The project's own texts are shown whole, since a mask could hide what a command does. The user's values are not. */
function describe(candidate: Candidate, project: Project): string[] {
  const { entry, variables } = candidate;
  const kept = storedOverrides(project.directory)[nameKey(`${entry.name}`)];
  const reason = reasonToSkip(candidate, project, readRegistry());
  const redact = createRedactor([...variables.values()].filter((value) => value !== undefined));
  const row = (label: string, text: string): string => field(label, printable(redact(text)));
  // Also for an entry that is skipped now: it would run once the reason had gone.
  const details = [
    row(
      entry.url ? 'URL' : 'Command',
      entry.url ? `${entry.url}` : shellWords([entry.command, entry.args ?? []].flat().map(String)),
    ),
    ...Object.entries({ ...entry.env, ...entry.headers }).map(([name, value]) =>
      row(entry.url ? 'Header' : 'Env', `${name}=${value}`),
    ),
    ...(kept ? [row('You set', JSON.stringify(kept))] : []),
    ...(variables.size > 0
      ? [field('Gets', paint('yellow', printable(`your ${[...variables.keys()].join(', ')}`)))]
      : []),
  ];
  return [paint('bold', printable(`${entry.name}`)), ...details, ...(reason ? [row('Skipped', reason)] : [])];
}

export async function trust({ yes, revoke }: { yes?: boolean; revoke?: boolean }): Promise<void> {
  if (revoke) {
    await distrustProject(process.cwd());
    return print("This project's servers are no longer used.");
  }
  const project = await readProject(process.cwd());
  if (!project) {
    throw new UserError('There is no .mcp.json or .agents/mcp_config.json here.', "Run this in the project's folder.");
  }
  const files = printable(project.files.map((file) => relative(project.directory, file)).join(', '));
  print(
    ...project.candidates.flatMap((candidate) => describe(candidate, project)),
    '',
    'Commands run sandboxed, with the network, and can read all of this folder. Calls ask first, unless you set a rule.',
    `Trust ends when any of these changes: ${files}`,
  );
  if (!yes && !(canAsk() && isYes(await ask([], 'Trust these servers? [y/N] ')))) {
    throw new UserError('The project was not trusted.', 'To confirm without a terminal, add --yes.');
  }
  await trustProject(project);
  print('Trusted.');
}
