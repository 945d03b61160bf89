import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { inspect } from 'node:util';

/** The end of a stack frame, with or without a function's name: `at name (file:1:2)` or `at file:1:2`. */
const FRAME = /^(\s+at (?:async )?(?:.*? \()??)((?:\/|[A-Z]:\\|\\\\).*):(\d+):(\d+)/gim;

function sourcePosition(mapFile: string, line: number, column: number): string | undefined {
  try {
    // Stacks count from one, and source maps from zero.
    const entry = new SourceMap(JSON.parse(readFileSync(mapFile, 'utf8'))).findEntry(line - 1, column - 1);
    if (!('originalSource' in entry)) return undefined;
    return `${entry.originalSource.replace(/^(?:\.\.\/)+/, '')}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  } catch {
    // An upgrade has removed this build's maps.
    return undefined;
  }
}

/** Prints an uncaught error with positions in the source. `--enable-source-maps` would read the maps at every start. */
export function reportBugsWithSourceLines(chunkFolder: string, mapFolder: string): void {
  process.on('uncaughtException', (error) => {
    const report = inspect(error).replace(FRAME, (frame, start: string, file: string, line: string, column: string) => {
      if (dirname(file) !== chunkFolder) return frame;
      const position = sourcePosition(join(mapFolder, `${basename(file)}.map`), Number(line), Number(column));
      return position ? start + position : frame;
    });
    process.stderr.write(`${report}\n\nNode.js ${process.version}\n`);
    process.exit(1);
  });
}
