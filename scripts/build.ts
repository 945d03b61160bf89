import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { build, transform } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { bundle } from './bundle.ts';

const CHUNKS = 'dist/chunks';
const MAPS = 'dist/maps';

/** esbuild splits only ES modules, and bin/chunks.ts runs CommonJS. Returns the chunk's source map. */
async function convertToCommonJs(name: string): Promise<string> {
  const { code, map } = await transform(readFileSync(`${CHUNKS}/${name}`), {
    format: 'cjs',
    banner: '"use strict";',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.filename': '__filename' },
    minifyWhitespace: true,
    sourcemap: 'external',
    sourcesContent: false,
    logLevel: 'error',
  });
  writeFileSync(`${CHUNKS}/${name}`, code);
  writeFileSync(`${MAPS}/${name}.map`, map);
  return map;
}

rmSync('dist', { recursive: true, force: true });
// The run-time dependencies are exactly the packages that ship a native binary.
await bundle(CHUNKS, { external: Object.keys(manifest.dependencies), sourcemap: 'inline', sourcesContent: false });
mkdirSync(MAPS);
const maps = await Promise.all(readdirSync(CHUNKS).map(convertToCommonJs));
const digest = createHash('sha256').update(maps.join()).digest('hex').slice(0, 8);
renameSync(MAPS, `${MAPS}-${digest}`);

await build({
  entryPoints: ['bin/launch.ts'],
  outfile: 'dist/thunderbolt.cjs',
  bundle: true,
  platform: 'node',
  define: { SOURCE_MAP_FOLDER: JSON.stringify(`maps-${digest}`) },
});
chmodSync('dist/thunderbolt.cjs', 0o755);
