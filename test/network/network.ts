import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { allow } from '../support/bridge.ts';
import { CLI, fixture, Machine, Running, type RunOptions, scratchFolder } from '../support/machine.ts';
import { Peer } from '../support/peers.ts';

//   host 10.77.1.2 ── router, with the relay at 10.77.0.1 ── device 10.77.2.2
// Each is a network namespace that the test makes, and none has a route to anywhere else.

if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
  throw new Error('Run this with `npm run test:network`.');
}

export const RELAY = 'http://10.77.0.1:3340';

class Namespace extends Machine {
  #holder = new Running(['unshare', '--net', 'sh', '-c', 'ip link set lo up && echo up && exec sleep 1000'], {});
  pid = this.#holder.child.pid;
  ready = this.#holder.stdout.next();

  exec(command: string[], options: RunOptions = {}) {
    return new Running(['nsenter', '--net', `--target=${this.pid}`, ...command], {
      cwd: this.folder,
      ...options,
      env: { ...this.env, ...options.env },
    });
  }

  override start(args: string[], options: RunOptions = {}) {
    return this.exec([...CLI, ...args], options);
  }

  shell(script: string) {
    execFileSync('nsenter', ['--net', `--target=${this.pid}`, 'sh', '-ec', script]);
  }
}

/** A client that is a process, on its stdio. */
export class ProcessPeer extends Peer {
  constructor(public process: Running) {
    super();
    this.lines = process.stdout;
  }

  send = async (message: string) => void this.process.child.stdin.write(`${message}\n`);
  drop = () => void this.process.stop('SIGKILL');
}

/** Puts a wire between the router's end of a link and the router, with this delay and loss. */
async function impair(router: Namespace, link: string, { delay, loss }) {
  const socket = join(scratchFolder(), 'vde');
  router.shell(`ip tuntap add far mode tap; ip tuntap add near mode tap; ip link add span type bridge
    for link in far ${link}; do ip link set $link master span; done; for link in far near span ${link}; do ip link set $link up; done`);
  router.exec(['vde_switch', '--hub', '--tap', 'far', '--sock', socket]);
  await expect.poll(() => router.shell(`test -S ${socket}/ctl`) ?? true).toBe(true);
  router.exec(['wirefilter', '-v', `${socket}:tap://near`, '-d', `${delay}`, '-l', `${loss}`]);
  return 'near';
}

export async function createNetwork({ deviceLink = undefined, relayUp = true } = {}) {
  const [router, host, device] = [new Namespace(), new Namespace(), new Namespace()];
  await Promise.all([router.ready, host.ready, device.ready]);
  router.shell('ip addr add 10.77.0.1/32 dev lo; sysctl -qw net.ipv4.ip_forward=1');
  for (const [index, machine] of [host, device].entries()) {
    const [link, subnet] = [`link${index}`, `10.77.${index + 1}`];
    router.shell(`ip link add ${link} type veth peer name eth0 netns ${machine.pid}`);
    const gateway = machine === device && deviceLink ? await impair(router, link, deviceLink) : link;
    router.shell(`ip addr add ${subnet}.1/24 dev ${gateway}; ip link set ${gateway} up`);
    machine.shell(
      `sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1; ip addr add ${subnet}.2/24 dev eth0; ip link set eth0 up; ip route add 10.77.0.0/16 via ${subnet}.1`,
    );
    machine.env.THUNDERBOLT_IROH_RELAY_URL = RELAY;
  }
  const drop = (...matches: string[]) => {
    const rules = matches.map((match) => `${match} drop;`).join(' ');
    router.shell(
      `nft 'flush ruleset; table ip wall { chain in { type filter hook prerouting priority 0; ${rules} }; }'`,
    );
  };
  const UDP = 'ip protocol udp';
  drop(UDP);

  const config = join(router.folder, 'relay.toml');
  writeFileSync(config, 'http_bind_addr = "10.77.0.1:3340"\nenable_metrics = false\n');
  let relay: Running;
  const { nodeId: deviceId } = await device.json('iroh', 'id');
  allow(host, `${deviceId} phone`);

  const network = {
    host,
    device,
    async startRelay() {
      relay = router.exec(['iroh-relay', '--dev', '--config-path', config]);
      await expect.poll(() => router.shell('ss -Hltn sport = :3340 | grep -q .') ?? true).toBe(true);
    },
    killRelay: () => relay.stop('SIGKILL'),
    letUdpThrough: () => drop(),
    cutDevice: () => drop(UDP, 'ip saddr 10.77.2.2'),
    restoreDevice: () => drop(UDP),
    async bridge({ on = host, protocol = 'mcp', command = fixture('puppet.mjs'), flags = [], cwd = on.folder } = {}) {
      const process = on.start([protocol, '--transport', 'iroh', '--json', ...flags, '--', ...command], { cwd });
      return { process, ...JSON.parse(await process.stdout.next()) };
    },
    app: (ticket: string, protocol = 'mcp') =>
      new ProcessPeer(device.exec(fixture('plain-client.mjs', protocol, ticket))),
    connect: (address: string, protocol = 'mcp', from = device) =>
      new ProcessPeer(from.start([protocol, 'connect', address])),
    sessions: async () => (await host.json('status')).flatMap(({ sessions }) => sessions),
  };
  if (relayUp) await network.startRelay();
  return network;
}
