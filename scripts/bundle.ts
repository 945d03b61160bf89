import { rmSync } from 'node:fs';
import { type BuildOptions, build, type Plugin } from 'esbuild';

/**
 * Importing a built-in as an ES module evaluates all of its lazy exports, which for `node:http` is a whole
 * HTTP client. Going through `getBuiltinModule` loads only what is used.
 */
const lazyBuiltins: Plugin = {
  name: 'lazy-builtins',
  setup(bundler): void {
    bundler.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin' } : { path, external: true },
    );
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

/** Bundles the CLI into a folder, split so that a command loads only what it uses. */
export async function bundle(outdir: string, natives: Pick<BuildOptions, 'external' | 'alias'>): Promise<void> {
  rmSync(outdir, { recursive: true, force: true });
  await build({
    ...natives,
    entryPoints: ['bin/thunderbolt.ts'],
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    // jsonc-parser's CommonJS build cannot be bundled.
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
    banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);` },
    plugins: [lazyBuiltins],
    logLevel: 'warning',
  });
}
