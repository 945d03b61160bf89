import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allow, startBridge, TRANSPORTS } from '../support/bridge.ts';
import { fixture, Machine } from '../support/machine.ts';
import { Device, type Peer, request, WebSocketPeer } from '../support/peers.ts';
import { resourcesOf } from '../support/resources.ts';

const CONNECTIONS = Number(process.env.SOAK_CONNECTIONS ?? 2000);
const CLIENTS = 32;
const CALLS = 5;

const often = (fate: string) => ({ arbitrary: fc.constant(fate), weight: 6 });
const plan = fc.record({
  fate: fc.oneof(often('finish'), often('drop'), often('crash'), often('stall'), fc.constant('revoke')),
  size: fc.constantFrom(1, 100, 20_000),
  pause: fc.nat(300),
});

test(`${CLIENTS} clients make ${CONNECTIONS} connections that end in every way`, async () => {
  const machine = new Machine();
  const env = { NODE_OPTIONS: `--require ${fixture('report-heap.cjs')[1]}` };
  const [socket, iroh] = await Promise.all(TRANSPORTS.map((transport) => startBridge({ machine, transport, env })));
  const inUse = () =>
    Promise.all(
      [socket, iroh].map(async ({ process }) => {
        const earlier = new Set(process.stderr.items);
        process.child.kill('SIGUSR2');
        const line = await process.stderr.find((each) => each.includes('inUse') && !earlier.has(each));
        return JSON.parse(line).inUse;
      }),
    );
  const pids = [socket, iroh].map(({ process }) => process.child.pid);
  const devices = Array.from({ length: CLIENTS }, () => new Device());
  for (const { id } of devices) allow(machine, id);
  let connections = 0;
  const tally = { answered: 0, failed: 0, cut: 0 };

  async function visit(device: Device | undefined, { fate, size, pause }) {
    const name = `c${connections++}`;
    const peer: Peer = await (device ? device.dial(iroh.address) : WebSocketPeer.dial(socket.address));
    const ids = Array.from({ length: CALLS }, (_, index) => index);
    // Every connection uses the same ids, so a reply that strays would be taken for one's own.
    for (const id of ids) await peer.send(request(id, 'echo', [name, 'x'.repeat(size)]));
    const isRevoked = fate === 'revoke' && device;
    if (fate === 'stall') {
      peer.pause();
      await peer.send(request(undefined, 'flood', { count: 30, size: 30_000 }));
    }
    if (fate === 'crash' || isRevoked) {
      await peer.send(request(ids.push(CALLS) - 1, isRevoked ? 'never' : 'exit', { code: 1 }));
    }
    if (isRevoked) await machine.json('iroh', 'revoke', device.id);
    if (fate === 'stall' || fate === 'drop') await sleep(pause);
    peer.resume();
    if (fate === 'drop') peer.drop();

    const replies = () => peer.lines.items.map((line) => JSON.parse(line)).filter(({ method }) => !method);
    const isComplete = await peer.lines
      .find((line) => !line.includes('"method"') && replies().length >= ids.length)
      .then(
        () => true,
        () => false,
      );
    if (fate === 'crash') await peer.closed;
    peer.drop();
    if (isRevoked) await machine.json('iroh', 'allow', device.id);
    expect(
      isComplete || fate === 'drop' || Boolean(isRevoked),
      `${name} (${fate}) was cut: ${JSON.stringify(await peer.closed)}`,
    ).toBe(true);
    expect(new Set(replies().map(({ id }) => id)).size).toBe(replies().length);
    for (const { id, result, error } of replies()) {
      expect(ids.includes(id) && (result ? result[0] === name : fate === 'crash' && Boolean(error))).toBe(true);
    }
    tally[isComplete ? (fate === 'crash' ? 'failed' : 'answered') : 'cut']++;
  }

  async function runAndSettle(plans: object[]) {
    const client = async (device: Device, index: number) => {
      for (let next = plans.pop(); next; next = plans.pop()) await visit(index % 2 ? device : undefined, next);
    };
    await Promise.all(devices.map(client));
    await expect.poll(async () => (await machine.json('status')).flatMap(({ sessions }) => sessions)).toEqual([]);
    await expect.poll(() => pids.map((pid) => resourcesOf(pid).children)).toEqual([1, 1]);
    await expect
      .poll(() => pids.map((pid, index) => resourcesOf(pid).descriptors - (baseline?.[index].descriptors ?? 1000)))
      .toSatisfy((more) => more.every((each) => each <= 0));
    return pids.map(resourcesOf);
  }

  let baseline: ReturnType<typeof resourcesOf>[];
  const plans = fc.sample(plan, { numRuns: CONNECTIONS, unbiased: true });
  baseline = await runAndSettle([]);
  const inUseBefore = await inUse();
  await runAndSettle(plans);
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(0);
  const inUseAfter = await inUse();
  console.log({ connections, ...tally }, { baseline, end: pids.map(resourcesOf), inUseBefore, inUseAfter });
  // Resident memory stays up, since neither V8 nor malloc hands freed pages back. A leak would show in what is in use.
  for (const index of [0, 1]) expect(inUseAfter[index] - inUseBefore[index]).toBeLessThan(4);
});
