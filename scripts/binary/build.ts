import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import type { Plugin } from 'esbuild';
import { bundle } from '../bundle.ts';

const BUN = 'bun@1.5.0';
const STAGE = 'release/stage';

/** The binding's own loader knows which of its files fits this machine. */
function findIrohBinding(): string | undefined {
  const require = createRequire(import.meta.url);
  require('@number0/iroh');
  return Object.keys(require.cache).find((path) => /iroh.*\.node$/.test(path));
}

const embeddedIroh: Plugin = {
  name: 'embedded-iroh',
  setup(bundler): void {
    bundler.onResolve({ filter: /\/require-binding\.ts$/ }, () => ({ path: resolve('scripts/binary/iroh.ts') }));
  },
};

// Bun gets the finished bundle and not the source, so that it cannot put its own ws and undici in place of ours.
await bundle(STAGE, {
  banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);` },
  alias: { '@vscode/ripgrep': './scripts/binary/ripgrep.ts' },
  plugins: [embeddedIroh],
});
const ripgrepDigest = createHash('sha256').update(readFileSync(rgPath)).digest('hex').slice(0, 16);
writeFileSync(
  `${STAGE}/entry.js`,
  `import ripgrepFile from ${JSON.stringify(rgPath)} with { type: 'file' };
globalThis.embedded = { loadIroh: () => require(${JSON.stringify(findIrohBinding())}), ripgrepFile, ripgrepDigest: '${ripgrepDigest}' };
await import('./thunderbolt.js');
`,
);

const compile = [
  'build',
  '--compile',
  '--splitting',
  '--bytecode',
  '--format=esm',
  `${STAGE}/entry.js`,
  '--outfile=release/thunderbolt',
];
// By default the executable would obey a .env or bunfig.toml in whatever project it is started in.
const ignoreProjectFiles = ['--no-compile-autoload-dotenv', '--no-compile-autoload-bunfig'];
execFileSync('npm', ['exec', '--yes', '--', BUN, ...compile, ...ignoreProjectFiles], { stdio: 'inherit' });
rmSync(STAGE, { recursive: true });
