import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { UserError } from '../../src/base/errors.ts';
import { readEditorConfig } from '../../src/hub/registry/editor-config.ts';
import { readRegistry, registryPath, updateRegistry } from '../../src/hub/registry/registry.ts';
import { masked, revealed } from '../../src/hub/registry/vault.ts';
import { exposedName } from '../../src/hub/tool-names.ts';
import { scratchFolder } from '../support/machine.ts';

const SAMPLES = [
  `{"mcpServers": {"a": {"command": "x", "args": ["\${HOME}", 1], "env": {"K": "v"}, "tools": {"ask": ["*"]}}, /* c */ "b": {"url": "http://h/"},}}`,
  '[[mcp.servers]]\nname = "a"\ncommand = "x"\nargs = ["y"]\ntimeout_seconds = 5\n[mcp.servers.env]\nK = "v"\n',
];

/** What starting a server takes, stated apart from the schema by which the reader finds its problems. */
function expectStartable({ name, command, url, directory, prefix, timeout, disabled, ...rest }) {
  const { args = [], env = {}, headers = {}, allow = [], ask = [], deny = [] } = rest;
  expect(name).toMatch(/^[^\s,-][^,]*$/);
  expect([command, url].filter((target) => target !== undefined)).toEqual([expect.stringMatching(/./s)]);
  if (url) expect(new URL(url).protocol).toMatch(/^https?:$/);
  for (const list of [args, allow, ask, deny]) expect(list).toBeInstanceOf(Array);
  for (const table of [env, headers]) expect(Object.prototype.toString.call(table)).toBe('[object Object]');
  for (const text of [...args, ...allow, ...ask, ...deny, ...Object.values(env), ...Object.values(headers)]) {
    expect(text).toMatch(/^[^\0]*$/);
  }
  if (directory !== undefined) expect(directory).toSatisfy(isAbsolute);
  if (prefix !== undefined) expect(prefix).toMatch(/^[\w-]+$/);
  if (timeout !== undefined) expect(timeout).toBeGreaterThan(0);
  if (disabled !== undefined) expect(disabled).toBe(true);
}

function outcomesOf(text: string) {
  try {
    return readEditorConfig(text, 'file', '/project').map(({ entry, problems }) => {
      if (problems.length > 0) return 'explained';
      expectStartable(entry);
      return 'usable';
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return ['refused'];
  }
}

test("a damaged editor config gives valid entries, listed problems or a user's error", () => {
  const splice = fc.tuple(fc.nat(150), fc.nat(6), fc.string({ maxLength: 3 }));
  const damaged = fc
    .tuple(fc.constantFrom(...SAMPLES), fc.array(splice, { maxLength: 3 }))
    .map(([sample, splices]) =>
      splices.reduce((text, [at, length, added]) => text.slice(0, at) + added + text.slice(at + length), sample),
    );
  const key = fc.constantFrom(
    'command',
    'args',
    'env',
    'url',
    'headers',
    'tools',
    'cwd',
    'type',
    'prefix',
    'disabled',
    'enabled',
    'timeout_seconds',
    'name',
  );
  const server = fc.dictionary(key, fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant('x')));
  // A sound server with one strange setting, so that no other problem hides whether that one is noticed.
  const nearlySound = fc
    .tuple(fc.constantFrom({ command: 'x' }, { url: 'http://h/' }), key, fc.jsonValue({ maxDepth: 2 }))
    .map(([sound, name, value]) => ({ a: { ...sound, [name]: value } }));
  const strange = fc
    .oneof(nearlySound, fc.dictionary(fc.string(), server), fc.array(server), fc.jsonValue())
    .map((servers) => JSON.stringify({ servers }));
  const seen = new Set();
  fc.assert(
    fc.property(fc.oneof(damaged, strange), (text) => {
      for (const outcome of outcomesOf(text)) seen.add(outcome);
    }),
    { numRuns: 3000 },
  );
  expect(seen).toEqual(new Set(['usable', 'explained', 'refused']));
  for (const text of ['{"a":'.repeat(50_000), `a = ${'['.repeat(50_000)}`, ' '.repeat(1e6), '/*'.repeat(1e5)]) {
    expect(outcomesOf(text)).toEqual(['refused']);
  }
});

test('any layout of the registry survives any change, and any secret comes back whole', async () => {
  vi.stubEnv('THUNDERBOLT_HOME', scratchFolder());
  mkdirSync(dirname(registryPath()));
  const gap = fc.constantFrom('', ' ', '\r\n', ' // a, ]\n', '/* , */', '/* a,\n b */');
  const secret = fc.string({ unit: 'grapheme' }).filter((text) => !text.includes('\0'));
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(gap, gap, fc.boolean()), { maxLength: 4 }),
      gap,
      fc.boolean(),
      secret,
      async (rows, last, comma, value) => {
        const items = rows.map(([before, after], index) => `${before}{"name":"s${index}","command":"x"}${after}`);
        writeFileSync(
          registryPath(),
          `{"version":1,"servers":[${items.join()}${comma && rows.length > 0 ? ',' : ''}${last}]}`,
        );
        const added = { name: 'new', command: 'x', env: { KEY: value } };
        await updateRegistry((entries) => [...entries.filter((_, index) => rows[index][2]), added]);
        const entries = readRegistry();
        expect(entries.map(({ name }) => name)).toEqual([
          ...rows.flatMap(([, , isKept], index) => (isKept ? `s${index}` : [])),
          'new',
        ]);
        expect([(await revealed(entries.at(-1))).entry, masked(entries.at(-1)).env]).toEqual([added, { KEY: '***' }]);
      },
    ),
  );
});

test('every tool gets a name that model APIs take', () => {
  const name = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ minLength: 60, maxLength: 200 }));
  fc.assert(
    fc.property(fc.constantFrom(undefined, 'prefix'), name, (prefix, tool) =>
      /^[\w-]{1,64}$/.test(exposedName(prefix, tool)),
    ),
  );
});

test('a table in place of a word is a listed problem, whatever its keys', () => {
  const odd = { toString: 0 };
  const text = JSON.stringify({ servers: [{ name: odd, type: odd, timeout_seconds: odd, command: 'cat' }] });
  expect(readEditorConfig(text, 'mcp.json', '/')[0].problems.join()).toMatch(/type.*name.*timeout/);
});
