import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  unlinkSync,
} from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { FROM_SOURCE, Installation } from '../support/installation.ts';
import { Machine, ROOT } from '../support/machine.ts';

test('the build holds no compiled code, which another Node could crash on', () => {
  const files = readdirSync(join(ROOT, 'dist'), { recursive: true, withFileTypes: true }).filter((each) =>
    each.isFile(),
  );
  expect(files.map(({ name }) => name).filter((name) => !/\.(?:c?js|map)$/.test(name))).toEqual([]);
});

describe("a bug's stack", () => {
  /** Makes the last call in `main` throw. */
  function crash(cli: string[]) {
    const machine = Object.assign(new Machine(), { cli });
    const bug = `const { exit } = process;
      if (/thunderbolt\\.\\w+$/.test(process.argv[1])) process.exit = () => {
        process.exit = exit;
        throw new TypeError('a bug');
      };`;
    putFiles(machine.folder, { 'bug.cjs': bug });
    return machine.run(['iroh', 'pending'], { env: { NODE_OPTIONS: '--require ./bug.cjs' } });
  }
  const lines = readFileSync(join(ROOT, 'src/cli/main.ts'), 'utf8').split('\n');
  const position = `src/cli/main.ts:${lines.findIndex((line) => line.includes('process.exit()')) + 1}:`;

  test.each([
    ['the build', () => new Installation(join(new Machine().folder, 'Program Files (x86)')).cli],
    ['tsx', () => FROM_SOURCE],
  ])('names the source line, in %s', async (_, cli) => {
    const { code, stderr } = await crash(cli());
    expect([code, stderr]).toEqual([1, expect.stringContaining('TypeError: a bug')]);
    expect(stderr).toContain(position);
    expect(stderr).not.toContain('chunks');
  });

  test('is still printed when the maps are gone', async () => {
    const { folder, cli } = new Installation();
    const maps = readdirSync(join(folder, 'dist')).find((name) => name.startsWith('maps-'));
    rmSync(join(folder, 'dist', maps), { recursive: true });
    expect(await crash(cli)).toMatchObject({ code: 1, stderr: expect.stringMatching(/a bug[\s\S]*at main .*chunks/) });
  });
});

describe('an iroh binding that does not load', () => {
  /** Starts a bridge with the binding's real loader, and only those files beside it. */
  function runWith(files: Record<string, string>) {
    const { folder, cli } = new Installation();
    const loader = 'node_modules/@number0/iroh';
    unlinkSync(join(folder, 'node_modules'));
    cpSync(join(ROOT, loader), join(folder, loader), { recursive: true });
    putFiles(join(folder, loader), files);
    return Object.assign(new Machine(), { cli }).run(['mcp', '--transport', 'iroh', '--', 'cat']);
  }

  test('is named when it is not installed', async () => {
    expect(await runWith({})).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: .*Cannot find module '@number0\/iroh-.*--omit=optional.*$/),
    });
  });

  test.runIf(process.platform === 'linux')("shows the system's reason when it is there", async () => {
    expect(await runWith({ [`iroh.linux-${process.arch}-gnu.node`]: 'cut off' })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: .*gnu\.node: file too short.*glibc.*$/),
    });
  });
});

/** As under scripts/offline without root, where there is no second user to give a folder to. */
const inUserNamespace = () =>
  existsSync('/proc/self/uid_map') && !readFileSync('/proc/self/uid_map', 'utf8').includes('4294967295');

describe.runIf('enableCompileCache' in Module)('the compile cache', () => {
  test('is filled in the state folder, used at the next start, and not passed on to the command', async () => {
    const machine = new Machine();
    machine.env.TMPDIR = join(machine.folder, 'tmp');
    mkdirSync(machine.env.TMPDIR);
    const bridge = await startBridge({ machine, transport: 'wss' });
    const { env } = (await (await bridge.dial()).call('about')).result;
    expect(Object.keys(env).filter((name) => name.startsWith('NODE_'))).toEqual([]);
    await bridge.process.stop();
    const { stderr } = await machine.run(['--version'], { env: { NODE_DEBUG_NATIVE: 'COMPILE_CACHE' } });
    expect(stderr).toMatch(/chunks.thunderbolt\.js was accepted/);
    expect(readdirSync(join(machine.home, 'cache/node'))).toHaveLength(1);
    expect(readdirSync(machine.env.TMPDIR)).not.toContain('node-compile-cache');
  });

  test('does not make a state folder', async () => {
    const machine = new Machine();
    expect([(await machine.run(['--version'])).code, readdirSync(machine.folder)]).toEqual([0, []]);
  });

  async function isUsedAfter(change: (folder: string) => void) {
    const machine = new Machine();
    mkdirSync(machine.home, { mode: 0o700 });
    change(machine.home);
    expect((await machine.run(['--version'])).code).toBe(0);
    return existsSync(join(machine.home, 'cache'));
  }

  test('is not used in a state folder that others can enter', async () => {
    expect([await isUsedAfter(() => {}), await isUsedAfter((folder) => chmodSync(folder, 0o770))]).toEqual([
      true,
      false,
    ]);
  });

  test.runIf(process.getuid?.() === 0 && !inUserNamespace())(
    "is not used in another user's state folder, as under sudo",
    async () => expect(await isUsedAfter((folder) => chownSync(folder, 65534, 65534))).toBe(false),
  );
});
