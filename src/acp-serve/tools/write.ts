import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { formatSize } from '../../base/units.ts';
import { limits } from '../limits.ts';
import type { Need } from '../permissions.ts';
import { digest } from '../workspace/changes.ts';
import { readFile } from '../workspace/files.ts';
import { peek } from '../workspace/real-path.ts';
import { replaceText } from '../workspace/replace-text.ts';
import type { Place } from '../workspace/workspace.ts';
import { diffOf } from './diff.ts';
import { changedMeanwhile, permitIfSecret, requireSamePlace } from './guards.ts';
import { defineTool, pathArgument } from './tool.ts';

const EDITS: Need = { kind: 'change', scope: 'edits' };

const readIfPresent = (place: Place): Buffer | undefined => (peek(place.real) ? readFile(place) : undefined);

/** `read` shows neither a byte order mark nor line endings, so a file that is rewritten keeps its own. */
function inStyleOf(before: Buffer | undefined, content: string): Buffer {
  const old = before?.toString() ?? '';
  const isCrlf = old.includes('\r\n') && !/(?<!\r)\n/.test(old) && !content.includes('\r');
  const mark = old.startsWith('\ufeff') && !content.startsWith('\ufeff') ? '\ufeff' : '';
  return Buffer.from(mark + (isCrlf ? content.replaceAll('\n', '\r\n') : content));
}

export const write = defineTool({
  name: 'write',
  kind: 'edit',
  description: 'Creates a file and any missing folders, or replaces a whole file. Prefer edit for a file that exists.',
  input: z.object({ path: pathArgument, content: z.string() }),
  title: ({ path }) => `Write ${path}`,
  paths: ({ path }) => [path],
  async run({ path, content }, context) {
    const { workspace, changes, seen } = context;
    const asked = workspace.locate(path, 'write');
    if (/[\\/]$/.test(path)) {
      throw new UserError(`${path} names a folder.`, 'Write a file in it, and the folder is made too.');
    }
    await permitIfSecret(asked, context);
    const before = readIfPresent(asked);
    const after = inStyleOf(before, content);
    const shown = before && digest(before);
    if (shown && shown !== (seen.get(asked.real) ?? shown)) throw changedMeanwhile(asked);
    const diff = diffOf(asked, before, after);
    await context.permit(EDITS, { content: diff });

    await changes.exclusively(() => {
      const place = requireSamePlace(asked, workspace.locate(path, 'write'));
      const now = readIfPresent(place);
      if ((now && digest(now)) !== shown) throw changedMeanwhile(place);
      changes.write(place, after);
      seen.set(place.real, digest(after));
    });
    return { text: `${before ? 'Replaced' : 'Created'} ${asked.name} (${formatSize(after.length)}).`, content: diff };
  },
});

export const edit = defineTool({
  name: 'edit',
  kind: 'edit',
  description:
    'Replaces exact text in a file. old_text must match once, unless replace_all is set. Line endings are kept.',
  input: z.object({
    path: pathArgument,
    old_text: z.string(),
    new_text: z.string(),
    replace_all: z.boolean().optional(),
  }),
  title: ({ path }) => `Edit ${path}`,
  paths: ({ path }) => [path],
  async run({ path, old_text: oldText, new_text: newText, replace_all: all = false }, context) {
    const { workspace, changes, seen } = context;
    const asked = workspace.locate(path, 'write');
    // Asked before matching: whether old_text is found would let the model guess a secret file's content.
    await permitIfSecret(asked, context);
    const shown = readFile(asked);
    const planned = replaceText(shown, { oldText, newText, all });
    if (planned.bytes.length > limits.file.size) {
      throw new UserError('The result would be too large.', 'Nothing was changed.');
    }
    await context.permit(EDITS, { content: diffOf(asked, shown, planned.bytes) });

    return changes.exclusively(() => {
      const place = requireSamePlace(asked, workspace.locate(path, 'write'));
      const before = readFile(place);
      // Applied to the file as it is now, so that a change made meanwhile is kept.
      const { bytes, count } = before.equals(shown) ? planned : replaceText(before, { oldText, newText, all });
      const wasUpToDate = seen.get(place.real) === digest(before);
      changes.write(place, bytes);
      if (wasUpToDate) seen.set(place.real, digest(bytes));
      return { text: `Edited ${place.name}: ${plural(count, 'replacement')}.`, content: diffOf(place, before, bytes) };
    });
  },
});
