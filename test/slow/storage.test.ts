import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { HubMachine } from '../support/hub.ts';
import { CLI, fixture, Running } from '../support/machine.ts';
import { Device } from '../support/peers.ts';

const [KEPT, LEAVING, COMING] = [new Device().id, new Device().id, new Device().id];
const CHANGES = [
  ['iroh', 'allow', COMING],
  ['iroh', 'revoke', LEAVING],
  ['iroh', 'id', '--name', 'new', '--create'],
  ['mcp', 'add', 'new', '--no-sandbox', '--env', 'KEY=value', '--', 'cat'],
  ['config', '--provider', 'groq', '--api-key', 'new-key'],
];

async function fill(machine: HubMachine) {
  for (const id of [KEPT, LEAVING]) await machine.json('iroh', 'allow', id);
  await machine.add('kept', ['--no-sandbox', '--env', 'KEY=kept'], ['cat']);
  await machine.json('config', '--provider', 'xai', '--api-key', 'kept-key');
  await machine.json('iroh', 'id');
}

async function stored(machine: HubMachine) {
  const [{ nodeId }, ...rest] = await Promise.all(
    [['iroh', 'id'], ['iroh', 'list'], ['mcp', 'list'], ['config']].map((args) => machine.json(...args)),
  );
  return JSON.stringify([nodeId, ...rest]);
}

test.each(CHANGES.map((args) => [args.slice(0, 2).join(' '), args]))(
  'SIGKILL at any step of `%s` leaves the old state or the new',
  async (_, args) => {
    const machine = new HubMachine();
    await fill(machine);
    const original = join(machine.folder, 'original');
    cpSync(machine.home, original, { recursive: true });
    const before = await stored(machine);
    const outcomes = [];
    for (let code = null; code === null; ) {
      rmSync(machine.home, { recursive: true });
      cpSync(original, machine.home, { recursive: true });
      const env = { NODE_OPTIONS: `--require ${fixture('die-at-write.cjs')[1]}`, DIE_AT: `${outcomes.length + 1}` };
      ({ code } = await machine.run(args, { env }));
      outcomes.push(await stored(machine));
      // No lock is left in the way, and no torn line swallows the next entry of the audit log.
      await machine.json('iroh', 'allow', KEPT, '--label', 'afterwards');
      expect((await machine.run(['log'])).stdout).toMatch('afterwards');
    }
    expect(outcomes.length).toBeGreaterThan(4);
    expect(outcomes.filter((outcome) => outcome !== before && outcome !== outcomes.at(-1))).toEqual([]);
  },
);

/** A machine whose state folder is a small disk of its own, in a mount namespace. */
class SmallDiskMachine extends HubMachine {
  #holder: Running;

  async mount() {
    mkdirSync(this.home);
    const script = `mount -t tmpfs -o size=256k,mode=700 disk ${this.home} && echo up && exec sleep 1000`;
    this.#holder = new Running(['unshare', '--mount', 'sh', '-c', script], {});
    await this.#holder.stdout.next();
  }

  #inside = () => ['nsenter', '--mount', `--target=${this.#holder.child.pid}`];
  shell = (script: string) =>
    execFileSync('nsenter', [...this.#inside().slice(1), 'sh', '-c', script], { stdio: 'pipe' });

  override start(args: string[], options = {}) {
    return new Running([...this.#inside(), ...CLI, ...args], { ...options, env: this.env });
  }
}

test.each([
  ['full', (home: string) => `cat /dev/zero > ${home}/filler || true`, 'The disk is full'],
  ['read-only', (home: string) => `mount -o remount,ro ${home}`, 'read-only'],
])('a %s disk gives a clear error, and loses nothing', async (_, script, message) => {
  const machine = new SmallDiskMachine();
  await machine.mount();
  await fill(machine);
  const before = await stored(machine);
  machine.shell(script(machine.home));
  for (const args of CHANGES) {
    expect(await machine.run(args)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`^error: Cannot write .*${message}.*$`),
    });
  }
  expect(await stored(machine)).toBe(before);
});

test('a bridge serves on when the disk fills, and says that its audit log is incomplete', async () => {
  const machine = new SmallDiskMachine();
  await machine.mount();
  machine.shell(`cat /dev/zero > ${machine.home}/filler || true`);
  const bridge = await startBridge({ machine, transport: 'wss' });
  expect((await (await bridge.dial()).call('echo', [1])).result).toEqual([1]);
  await bridge.process.logged(/audit log is incomplete.*disk is full/);
});

test.each([
  ['full', (home: string) => `cat /dev/zero > ${home}/filler || true`, (home: string) => `rm ${home}/filler`],
  ['read-only', (home: string) => `mount -o remount,ro ${home}`, (home: string) => `mount -o remount,rw ${home}`],
])('a revoke on a %s disk cuts the device off, and is stored once it can be', async (_, damage, repair) => {
  const machine = new SmallDiskMachine();
  await machine.mount();
  const [bridge, phone] = [await startBridge({ machine }), new Device()];
  await machine.json('iroh', 'allow', phone.id, '--label', 'phone');
  const peer = await phone.dial(bridge.address);
  await peer.call('echo');
  machine.shell(damage(machine.home));
  expect(await machine.run(['iroh', 'revoke', 'phone'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/revocation of phone .* was not stored.*Running bridges cut it off/),
  });
  expect(await peer.closed).toEqual({ code: 1, reason: 'revoked' });
  expect(await phone.refusal(bridge.address)).toMatch('revoked');
  machine.shell(repair(machine.home));
  await expect.poll(() => machine.json('iroh', 'list')).toEqual([]);
  await expect.poll(async () => (await machine.run(['log'])).stdout).toMatch(/revoked .* by hand/);
});

test('an identity that others can read on a read-only disk is still used', async () => {
  const machine = new SmallDiskMachine();
  await machine.mount();
  const before = await machine.json('iroh', 'id');
  machine.shell(`chmod 644 ${machine.home}/iroh/identity && mount -o remount,ro ${machine.home}`);
  expect(await machine.json('iroh', 'id')).toEqual(before);
});
