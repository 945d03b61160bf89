import { isIP } from 'node:net';
import { InvalidArgumentError } from 'commander';
import { DAY, MiB, parseDuration, parseSize } from '../../base/units.ts';
import { BRIDGE_NAME_RULE, tryParseBridgeName } from '../../tickets/bridge-name.ts';
import type { Relay } from '../../transports/iroh/endpoint.ts';
import type { BindAddress } from '../../transports/iroh/sockets.ts';

// Readers for the values of options. Each returns the value or says what it should have been.

const LARGEST_MESSAGE = 1024 * MiB;
const LONGEST_KEEP = 14 * DAY;
const LONGEST_DURATION = '5200w';

function invalid(remedy: string): never {
  throw new InvalidArgumentError(remedy);
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = /^\s*\d+\s*$/.test(text) ? Number(text) : Number.NaN;
    return value >= least && value <= most ? value : invalid(`Give a whole number from ${least} to ${most}.`);
  };
}

export function messageSize(text: string): number {
  const size = parseSize(text) ?? 0;
  return size > 0 && size <= LARGEST_MESSAGE ? size : invalid('Give a size up to 1GiB, such as 512KiB or 100MiB.');
}

export function duration(text: string): number {
  const length = parseDuration(text);
  return length && length <= Number(parseDuration(LONGEST_DURATION))
    ? length
    : invalid('Give a time such as 30m, 2h or 7d.');
}

export function keepTime(text: string): number {
  const length = /^\s*0+\s*[a-z]*\s*$/i.test(text) ? 0 : parseDuration(text);
  return length !== undefined && length <= LONGEST_KEEP
    ? length
    : invalid('Give 0, or a time up to 2w, such as 30m or 8h.');
}

/** In milliseconds. A bare number is seconds. */
export function seconds(text: string): number {
  return duration(/^[\d.]+$/.test(text.trim()) ? `${text}s` : text);
}

export function bridgeName(text: string): string {
  return tryParseBridgeName(text) ?? invalid(BRIDGE_NAME_RULE);
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** For an option that may be repeated, or list its values with commas. */
export function listOf<T>(read: (text: string) => T): (text: string, earlier: T[] | undefined) => T[] {
  return (text, earlier = []) => [...earlier, ...text.split(',').map(read)];
}

export function relay(text: string): Relay {
  const value = text.trim();
  if (value === '') return 'n0';
  if (value.toLowerCase() === 'off') return 'off';
  return /^https?:\/\//i.test(value) && URL.canParse(value)
    ? new URL(value)
    : invalid('Give an http(s) URL, or "off".');
}

export function bindAddress(text: string): BindAddress {
  const [, bracketed, plain, port = '0'] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(text.trim()) ?? [];
  const host = bracketed ?? plain ?? text.trim();
  if (!isIP(host) || Number(port) > 65535) invalid('Give an IP address and an optional port, such as 0.0.0.0:4433.');
  return { host, port: Number(port) };
}
