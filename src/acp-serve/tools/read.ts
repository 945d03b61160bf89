import { isUtf8 } from 'node:buffer';
import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { formatSize } from '../../base/units.ts';
import { imageType } from '../attachments.ts';
import { limits } from '../limits.ts';
import { digest } from '../workspace/changes.ts';
import { readFile } from '../workspace/files.ts';
import { permitIfSecret, requireSamePlace } from './guards.ts';
import { defineTool, pathArgument } from './tool.ts';

const BINARY_SAMPLE = 8000;

/** `offset` is a line number. A fraction starts partway into that line, so that a very long line can be paged. */
function page(text: string, offset: number, limit: number): string {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  const first = Math.max(1, Math.floor(offset));
  if (lines.length === 0) return '[The file is empty.]';
  if (first > lines.length) {
    throw new UserError(`The file has only ${plural(lines.length, 'line')}.`, 'Use a smaller offset.');
  }

  const shown: string[] = [];
  let room = limits.output.size;
  for (const [index, whole] of lines.slice(first - 1, first - 1 + limit).entries()) {
    const skipped = index === 0 ? Math.round((offset % 1) * whole.length) : 0;
    const row = `${first + index}\t${whole.slice(skipped)}`;
    if (index === 0 && row.length > room) {
      const piece = whole.slice(skipped, skipped + room - 100).replace(/[\ud800-\udbff]$/, '');
      const next = (first + (skipped + piece.length) / whole.length).toFixed(`${whole.length}`.length + 1);
      return `${first}\t${piece}\n[Line ${first} has ${whole.length} characters and is cut here. Continue with offset=${next}]`;
    }
    room -= row.length + 1;
    if (room < -1) break;
    shown.push(row);
  }
  const next = first + shown.length;
  if (next <= lines.length) shown.push(`[Lines ${first}-${next - 1} of ${lines.length}. Continue with offset=${next}]`);
  return shown.join('\n');
}

export const read = defineTool({
  name: 'read',
  kind: 'read',
  description: 'Reads a text file, each line after its number and a tab, or shows a PNG, JPEG, GIF or WebP image.',
  input: z.object({
    path: pathArgument,
    offset: z.number().min(0).optional().describe('The line to start at, from 1'),
    limit: z.int().min(1).optional().describe(`How many lines; at most ${limits.output.lines}`),
  }),
  title: ({ path }) => `Read ${path}`,
  paths: ({ path }) => [path],
  async run({ path, offset = 1, limit = limits.output.lines }, context) {
    const asked = context.workspace.locate(path, 'read');
    await permitIfSecret(asked, context);
    const place = requireSamePlace(asked, context.workspace.locate(path, 'read'));
    const bytes = readFile(place);
    context.seen.set(place.real, digest(bytes));

    const mediaType = imageType(bytes);
    if (mediaType) {
      if (bytes.length > limits.file.image) {
        throw new UserError(`The image is over ${formatSize(limits.file.image)}.`, 'Ask for a smaller one.');
      }
      return {
        text: `${place.name} is an image.`,
        image: { type: 'media', name: place.name, mediaType, data: bytes.toString('base64') },
      };
    }
    if (bytes.subarray(0, BINARY_SAMPLE).includes(0)) {
      throw new UserError(`${place.name} is binary or UTF-16.`, 'Only 8-bit text and images can be read.');
    }
    const caveat = isUtf8(bytes) ? '' : '\n[The file is not UTF-8, so \ufffd stands for bytes in another encoding.]';
    return { text: page(new TextDecoder().decode(bytes), offset, Math.min(limit, limits.output.lines)) + caveat };
  },
});
