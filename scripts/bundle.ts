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

/** zod's translations are half of its size, and nothing here switches language. */
const englishZod: Plugin = {
  name: 'english-zod',
  setup(bundler): void {
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: `export { default as en } from './en.js';`,
    }));
  },
};

/** Bundles the CLI into a folder, split so that a command loads only what it uses. */
export async function bundle(outdir: string, { plugins = [], ...options }: BuildOptions): Promise<void> {
  rmSync(outdir, { recursive: true, force: true });
  await build({
    ...options,
    entryPoints: ['bin/thunderbolt.ts'],
    outdir,
    chunkNames: '[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    // jsonc-parser's CommonJS build cannot be bundled.
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
    plugins: [lazyBuiltins, englishZod, ...plugins],
    logLevel: 'warning',
  });
}
