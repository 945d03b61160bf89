import { readdirSync, readFileSync } from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';

/** `_compile` is how Node itself runs a CommonJS file that it has read, and where its compile cache applies. */
type Chunk = Module & { _compile(source: string, filename: string, format: 'commonjs'): void };

/**
 * Runs the bundle. Every chunk is read now, so that an upgrade that removes the files takes nothing from a running
 * process. Each is compiled only when it is first required, since compiling them all would make a start four times slower.
 */
export function runChunks(folder: string, entry: string): void {
  const sources = new Map(readdirSync(folder).map((name) => [`./${name}`, readFileSync(join(folder, name))]));
  const chunks = new Map<string, Chunk>();

  function load(name: string): unknown {
    const source = sources.get(name);
    if (!source) return require(name);
    let chunk = chunks.get(name);
    if (!chunk) {
      const filename = join(folder, name);
      chunk = Object.assign(new Module(filename) as Chunk, { filename, require: load });
      chunks.set(name, chunk);
      chunk._compile(source.toString(), filename, 'commonjs');
    }
    return chunk.exports;
  }

  load(`./${entry}`);
}
