import {
  cpSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { CLI, ROOT, scratchFolder } from './machine.ts';

/** The standalone executable, if that is the build under test. */
const EXECUTABLE = CLI.length === 1 && !realpathSync(CLI[0]).endsWith('.cjs') ? CLI[0] : undefined;

export const FROM_SOURCE = [
  process.execPath,
  join(ROOT, 'node_modules/tsx/dist/cli.mjs'),
  join(ROOT, 'bin/thunderbolt.ts'),
];

/** A copy of the build that a test may damage, remove or upgrade. */
export class Installation {
  cli: string[];

  constructor(public folder = join(scratchFolder(), 'thunderbolt')) {
    this.cli = EXECUTABLE ? [join(folder, 'thunderbolt')] : [process.execPath, join(folder, 'dist/thunderbolt.cjs')];
    this.install();
  }

  install() {
    if (EXECUTABLE) return cpSync(EXECUTABLE, join(this.folder, 'thunderbolt'));
    cpSync(join(ROOT, 'dist'), join(this.folder, 'dist'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(this.folder, 'node_modules'));
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }

  /** Installs a build that works the same but, like a new release, has other names for its chunks. */
  installAnotherBuild() {
    this.install();
    if (EXECUTABLE) return;
    const chunks = join(this.folder, 'dist/chunks');
    const rename = (text: string) => text.replace(/-[A-Z2-7]{8}(?=\.js)/g, '$&-next');
    for (const name of readdirSync(chunks)) {
      writeFileSync(join(chunks, name), rename(readFileSync(join(chunks, name), 'utf8')));
      renameSync(join(chunks, name), join(chunks, rename(name)));
    }
  }
}
