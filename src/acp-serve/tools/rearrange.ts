import { join } from 'node:path';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { isWithin } from '../../base/paths.ts';
import { limits } from '../limits.ts';
import { fingerprint } from '../workspace/changes.ts';
import { fileError, readFile, readFolder } from '../workspace/files.ts';
import { peek } from '../workspace/real-path.ts';
import type { Place, Workspace } from '../workspace/workspace.ts';
import { diffOf } from './diff.ts';
import { changedMeanwhile, holdsSecrets, permitIfSecret, requireSamePlace } from './guards.ts';
import { defineTool, pathArgument } from './tool.ts';

function locateExisting(path: string, workspace: Workspace): Place {
  const place = workspace.locate(path, 'rearrange');
  if (!peek(place.real)) throw fileError(place, 'ENOENT');
  return place;
}

function locateMove(from: string, to: string, workspace: Workspace): [Place, Place] {
  const [source, target] = [locateExisting(from, workspace), workspace.locate(to, 'rearrange')];
  if (peek(target.real)) {
    throw new UserError(`${target.name} already exists.`, 'Nothing was moved. Give the whole new path.');
  }
  if (isWithin(source.real, target.real)) {
    throw new UserError('A folder cannot move into itself.', 'Choose another place.');
  }
  return [source, target];
}

export const move = defineTool({
  name: 'move',
  kind: 'move',
  description: 'Moves or renames a file or folder. The new path must not exist.',
  input: z.object({ from: pathArgument, to: pathArgument }),
  title: ({ from, to }) => `Move ${from} to ${to}`,
  paths: ({ from, to }) => [from, to],
  async run({ from, to }, context) {
    const { workspace, changes } = context;
    const [source, target] = locateMove(from, to, workspace);
    // Moving a secret file asks first, because under its new name it could be read without asking.
    await permitIfSecret(source, context);
    await permitIfSecret(target, context);
    await context.permit({ kind: 'change', scope: 'moves' });
    await changes.exclusively(() => {
      const [sourceNow, targetNow] = locateMove(from, to, workspace);
      changes.move(requireSamePlace(source, sourceNow), requireSamePlace(target, targetNow));
    });
    return { text: `Moved ${source.name} to ${target.name}.` };
  },
});

/** The place and all that is in it, contents first. Each path is checked, so a .git inside refuses the whole. */
function withContents(place: Place, workspace: Workspace, found: Place[] = []): Place[] {
  for (const { name } of peek(place.real)?.isDirectory() ? readFolder(place) : []) {
    withContents(workspace.locate(join(place.real, name), 'rearrange'), workspace, found);
  }
  if (found.push(place) <= limits.file.deletedAtOnce) return found;
  throw new UserError(`That folder has over ${limits.file.deletedAtOnce} entries.`, 'Ask the user to delete it.');
}

const stateOf = (places: readonly Place[]): string =>
  places.map((place) => `${place.real}\0${fingerprint(place)}`).join('\0');

export const remove = defineTool({
  name: 'delete',
  kind: 'delete',
  description: 'Deletes a file, a link, or a folder with all that is in it.',
  input: z.object({ path: pathArgument }),
  title: ({ path }) => `Delete ${path}`,
  paths: ({ path }) => [path],
  async run({ path }, context) {
    const { workspace, changes } = context;
    const asked = locateExisting(path, workspace);
    const doomed = withContents(asked, workspace);
    const stale = doomed.find(
      (place) => context.seen.get(place.real) && context.seen.get(place.real) !== fingerprint(place),
    );
    if (stale) throw changedMeanwhile(stale);
    const shown = stateOf(doomed);
    const stats = peek(asked.real);
    const isShowable = stats?.isFile() && stats.size <= limits.output.diff && !holdsSecrets(asked);
    const content = isShowable ? diffOf(asked, readFile(asked), Buffer.alloc(0)) : undefined;
    const what = doomed.length > 1 ? `${asked.name} and the ${doomed.length - 1} entries in it` : asked.name;
    for (const place of doomed) await permitIfSecret(place, context);
    await context.permit({ kind: 'change', scope: 'deletions' }, { title: `Delete ${what}`, content });
    await changes.exclusively(() => {
      const places = withContents(locateExisting(path, workspace), workspace);
      if (stateOf(places) !== shown) throw changedMeanwhile(asked);
      for (const place of places) changes.remove(place);
    });
    return { text: `Deleted ${what}.`, content };
  },
});
