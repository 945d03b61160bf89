import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { TOOLS } from '../../src/acp-serve/tools/toolbox.ts';
import { Changes } from '../../src/acp-serve/workspace/changes.ts';
import { readFile, writeFile } from '../../src/acp-serve/workspace/files.ts';
import { Workspace } from '../../src/acp-serve/workspace/workspace.ts';
import { UserError } from '../../src/base/errors.ts';
import { scratchFolder } from '../support/machine.ts';

const snapshot = (folder: string, skipped = ''): unknown[] =>
  readdirSync(folder)
    .filter((name) => name !== skipped)
    .map((name) => {
      const [path, stats] = [join(folder, name), lstatSync(join(folder, name))];
      return [
        name,
        stats.isDirectory() ? snapshot(path, skipped) : stats.isFile() ? readFileSync(path, 'utf8') : 'link',
      ];
    });

test('no path, link layout or run of calls reads or changes anything outside, and /undo restores all', async () => {
  const [scratch, state] = [scratchFolder(), scratchFolder()];
  vi.stubEnv('THUNDERBOLT_HOME', state);
  // Deep enough that no generated run of ".." leaves the scratch folder.
  const base = join(scratch, ...'1234567890123456');
  const root = join(base, 'ws');
  const segment = fc.constantFrom('..', '..', '.', 'ws', 'ws-old', 'dir', 'file', 'l1', 'l2', 'l3', 'new');
  const path = fc
    .tuple(fc.constantFrom('', '', `${base}/`), fc.array(segment, { minLength: 1, maxLength: 3 }))
    .map(([start, rest]) => start + rest.join('/'));
  const call = fc.tuple(fc.constantFrom(...TOOLS.slice(0, 8)), path, path);
  let successes = 0;

  await fc.assert(
    fc.asyncProperty(
      fc.tuple(path, path, path),
      fc.array(call, { minLength: 4, maxLength: 12 }),
      async (targets, calls) => {
        rmSync(join(scratch, '1'), { recursive: true, force: true });
        for (const folder of ['ws/dir', 'ws-old/dir', 'ws-old/PRIVATE']) {
          mkdirSync(join(base, folder), { recursive: true });
        }
        for (const file of ['file', 'ws-old/file', 'ws-old/dir/file']) writeFileSync(join(base, file), 'text PRIVATE');
        for (const file of ['file', 'dir/file']) writeFileSync(join(root, file), 'text');
        for (const [index, link] of ['l1', 'l2', 'dir/l3'].entries()) symlinkSync(targets[index], join(root, link));
        const [outside, everything] = [snapshot(scratch, 'ws'), snapshot(scratch)];
        const workspace = new Workspace(root);
        rmSync(join(state, 'undo'), { force: true });
        const changes = new Changes(workspace, join(state, 'undo'));
        const context = {
          workspace,
          changes,
          skills: [],
          seen: new Map(),
          signal: new AbortController().signal,
          permit: async () => {},
        };
        for (const [tool, path, to] of calls) {
          const input = {
            path,
            from: path,
            to,
            pattern: tool.name === 'glob' ? '**' : '.',
            content: 'new',
            old_text: 'text',
            new_text: 'edited',
          };
          const result = await tool
            .bind(input)
            .run(context)
            .catch((error) => expect(error).toBeInstanceOf(UserError) && undefined);
          if (result) successes++;
          expect(JSON.stringify(result ?? '')).not.toContain('PRIVATE');
        }
        expect(snapshot(scratch, 'ws')).toEqual(outside);
        changes.undo();
        changes.close();
        expect(snapshot(scratch)).toEqual(everything);
      },
    ),
  );
  expect(successes).toBeGreaterThan(100);
});

test.runIf(process.platform === 'linux')('a folder swapped for a link between check and use is not followed', () => {
  const base = scratchFolder();
  mkdirSync(join(base, 'ws/dir'), { recursive: true });
  writeFileSync(join(base, 'file'), 'outside');
  const place = new Workspace(join(base, 'ws')).locate('dir/file', 'write');
  rmSync(join(base, 'ws/dir'), { recursive: true });
  symlinkSync('..', join(base, 'ws/dir'));
  expect(() => readFile(place)).toThrow('turned into a link');
  expect(() => writeFile(place, Buffer.from('x'))).toThrow('turned into a link');
});
