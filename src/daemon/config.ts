import type { Command } from '../child/command.ts';
import type { HubSelection } from '../hub/selection.ts';
import type { Protocol } from '../transports/channel.ts';
import type { BindAddress } from '../transports/iroh/sockets.ts';

// All that describes a bridge, as plain data. A service stores it as JSON, so a change here is a change of format.

export interface WebSocketConfig {
  transport: 'wss';
  /** 0 for any. */
  port: number;
  tokenFile?: string | undefined;
}

export interface IrohConfig {
  transport: 'iroh';
  /** "n0", "off" or a URL. */
  relay: string;
  bind?: BindAddress | undefined;
}

export interface SandboxConfig {
  variables: Record<string, string>;
  allowPaths: string[];
  readPaths: string[];
  network: boolean;
}

/** What the bridge serves. */
export type TargetConfig =
  { kind: 'command'; command: Command; sandbox?: SandboxConfig | undefined } | ({ kind: 'hub' } & HubSelection);

export interface BridgeConfig {
  protocol: Protocol;
  name?: string | undefined;
  listener: WebSocketConfig | IrohConfig;
  target: TargetConfig;
  maxSessions: number;
  maxMessage?: number | undefined;
  warm?: number | undefined;
  /** For how many milliseconds an ACP agent is kept without a connection. */
  keep?: number | undefined;
}

export type Transport = BridgeConfig['listener']['transport'];

/** The options of `thunderbolt mcp` that pick these servers. */
export function hubOptions({ server, url, sse }: HubSelection): string[] {
  return [...(server ? [`--server=${server}`] : []), ...(url ? ['--url', url] : []), ...(sse ? ['--sse'] : [])];
}
