import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, transform } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { bundle } from './bundle.ts';

const CHUNKS = 'dist/chunks';
/** The bytecode of a larger chunk is mostly for functions that never run, and would only take up memory. */
const LARGEST_COMPILED_WHOLE = 270_000;

function bytecodeOf(source: string, filename: string): Buffer {
  if (source.length < LARGEST_COMPILED_WHOLE) setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  // Bytecode is accepted only under the flags that it was saved with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

/** Turns a chunk into the function that bin/launch.ts runs. */
async function finishChunk(path: string): Promise<void> {
  const { code } = await transform(readFileSync(path), {
    format: 'cjs',
    minifyWhitespace: true,
    supported: { 'dynamic-import': false },
    logLevel: 'error',
  });
  // ASCII is read without decoding, and kept at one byte a character.
  const ascii = code.replace(
    /[^\0-\x7f]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const source = `(function(module,require){"use strict";${ascii}\n})`;
  writeFileSync(path, source);
  writeFileSync(`${path}.bytecode`, bytecodeOf(source, path));
}

rmSync('dist', { recursive: true, force: true });
// The run-time dependencies are exactly the packages that ship a native binary.
await bundle(CHUNKS, { external: Object.keys(manifest.dependencies) });
await Promise.all(readdirSync(CHUNKS).map((name) => finishChunk(`${CHUNKS}/${name}`)));
await build({ entryPoints: ['bin/launch.ts'], outfile: 'dist/thunderbolt.cjs', bundle: true, platform: 'node' });
chmodSync('dist/thunderbolt.cjs', 0o755);
