import { rmSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };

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

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: ['bin/thunderbolt.ts'],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  // jsonc-parser's CommonJS build cannot be bundled.
  mainFields: ['module', 'main'],
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  // The run-time dependencies are exactly the packages that ship a native binary.
  external: Object.keys(manifest.dependencies),
  banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);` },
  plugins: [lazyBuiltins],
  logLevel: 'warning',
});
