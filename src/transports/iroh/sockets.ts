import { isIPv6 } from 'node:net';

export interface BindAddress {
  host: string;
  /** 0 for any. */
  port: number;
}

const LOOPBACK_4 = '127.0.0.1';
const LOOPBACK_6 = '[::1]';

/**
 * The sockets to try, best first. The ports of the last run come first, so that its ticket still works.
 * The binding listens everywhere on an address family that it is told nothing about, so `--bind` pins the other
 * family to loopback.
 */
export function socketChoices(bind: BindAddress | undefined, previous: readonly string[]): string[][] {
  const previous6 = previous.find((socket) => socket.startsWith('['));
  const previous4 = previous.find((socket) => !socket.startsWith('['));
  const portOf = (socket: string | undefined): number => Number(socket?.split(':').at(-1) ?? 0);
  const [port4, port6] = [portOf(previous4), portOf(previous6)];
  if (!bind) {
    const [any4, any6] = [`0.0.0.0:${port4}`, `[::]:${port6}`];
    return [...(previous6 ? [[any4, any6]] : []), ...(previous4 ? [[any4]] : []), []];
  }
  const is6 = isIPv6(bind.host);
  const host = is6 ? `[${bind.host}]` : bind.host;
  const [ownPort, otherPort, otherHost] = is6 ? [port6, port4, LOOPBACK_4] : [port4, port6, LOOPBACK_6];
  const own = bind.port ? [`${host}:${bind.port}`] : [`${host}:${ownPort}`, `${host}:0`];
  const pinned = own.flatMap((socket) => [otherPort, 0].map((port) => [socket, `${otherHost}:${port}`]));
  // The last choices are for machines without IPv6.
  return is6 ? pinned : [...pinned, ...own.map((socket) => [socket])];
}
