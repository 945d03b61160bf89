import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/machine.ts';

/** Each file's path, and the paths that it imports. */
type Imports = Map<string, string[]>;

/** Static, dynamic, type and bare imports, and re-exports. */
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*'(\.[^']*\.ts)'/g;

function importsOf(sources: Record<string, string>): Imports {
  return new Map(
    Object.entries(sources).map(([file, source]) => [
      file,
      [...source.matchAll(RELATIVE_IMPORT)].map(([, path]) => posix.join(posix.dirname(file), path)),
    ]),
  );
}

function circlesIn(imports: Imports) {
  const circles: string[] = [];
  const visited = new Set<string>();
  function visit(file: string, trail: string[]) {
    if (trail.includes(file)) return void circles.push([...trail.slice(trail.indexOf(file)), file].join(' -> '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const imported of new Set(imports.get(file))) visit(imported, [...trail, file]);
  }
  for (const file of imports.keys()) visit(file, []);
  return circles;
}

const folderOf = (file: string) => file.split('/')[0];

function upwardImportsIn(imports: Imports, folders: string[]) {
  const row = (file: string) => folders.indexOf(folderOf(file));
  return [...imports].flatMap(([file, imported]) =>
    imported.filter((other) => row(other) < row(file)).map((other) => `${file} -> ${other}`),
  );
}

const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => name.endsWith('.ts'));
const imports = importsOf(
  Object.fromEntries(files.map((name) => [name.replaceAll(sep, '/'), readFileSync(join(ROOT, 'src', name), 'utf8')])),
);
const [table] = /^\| folder in `src`.*(?:\n\|.*)+/m.exec(readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8'));
const folders = [...table.matchAll(/^\| `([^`]+)`/gm)].map(([, folder]) => folder);

test('the table in docs/architecture.md lists exactly the folders of src', () => {
  expect(folders.toSorted()).toEqual([...new Set([...imports.keys()].map(folderOf))].sort());
});

test('no import points up that table', () => {
  expect(upwardImportsIn(imports, folders)).toEqual([]);
});

test('no files import each other in a circle', () => {
  expect(circlesIn(imports)).toEqual([]);
});

test.each([
  "import { a } from '../top/a.ts';",
  "import type {\n  A,\n} from '../top/a.ts';",
  "export * from '../top/a.ts';",
  "import '../top/a.ts';",
  "await import(\n  '../top/a.ts'\n);",
  "type A = import('../top/a.ts').A;",
])('both checks see %j', (source) => {
  const example = importsOf({
    'top/a.ts': "import './b.ts';",
    'top/b.ts': "import '../low/c.ts';",
    'low/c.ts': source,
  });
  expect(upwardImportsIn(example, ['top', 'low'])).toEqual(['low/c.ts -> top/a.ts']);
  expect(circlesIn(example)).toEqual(['top/a.ts -> top/b.ts -> low/c.ts -> top/a.ts']);
});
