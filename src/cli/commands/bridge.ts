import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { maskCommand, secretsOf } from '../../base/secrets.ts';
import { deferred } from '../../base/wait.ts';
import type { BridgeEvent } from '../../bridge/events.ts';
import { answerControlRequests, type BridgeInfo, type Transport } from '../../daemon/control.ts';
import type { RunningBridge } from '../../daemon/run-bridge.ts';
import { enterService } from '../../daemon/service/private-settings.ts';
import type { Protocol } from '../../transports/channel.ts';
import type { Relay } from '../../transports/iroh/endpoint.ts';
import type { BindAddress } from '../../transports/iroh/sockets.ts';
import { requireFittingFlags } from '../doors/door.ts';
import type { LogLevel } from '../log.ts';
import { stopSignal } from '../signals.ts';
import { type WrapFlags, wrap } from '../wrapped.ts';

export interface BridgeFlags extends WrapFlags {
  transport: Transport;
  name?: string;
  port: number;
  tokenFile?: string;
  relay: Relay;
  bind?: BindAddress;
  maxSessions: number;
  maxMessage?: number;
  warm?: number;
  logLevel: LogLevel;
  json?: boolean;
}

export async function bridge(
  protocol: Protocol,
  misplaced: readonly string[],
  tail: readonly string[],
  flags: BridgeFlags,
): Promise<void> {
  const isService = enterService();
  if (misplaced.length > 0) {
    throw new UserError(
      `"${misplaced[0]}" is not a subcommand of ${protocol}.`,
      `Put the command after "--", or see \`thunderbolt ${protocol} --help\`.`,
    );
  }
  requireFittingFlags(flags);
  const { child, command, notices, variables } = await wrap(protocol, tail, flags);
  const stopped = deferred<unknown>();
  void stopSignal().then(stopped.resolve);

  // The door opens and the address is printed before the rest has loaded. Early peers wait for it here.
  const started = deferred<RunningBridge>();
  const report = (event: BridgeEvent): void => void started.promise.then((running) => running.report(event));
  const { open } = await (flags.transport === 'iroh' ? import('../doors/iroh.ts') : import('../doors/websocket.ts'));
  const door = await open(protocol, flags, {
    isService,
    report,
    onArrival: (arrival) => void started.promise.then((running) => running.bridge.welcome(arrival)),
    onTurnedAway: (reason) => report({ type: 'refused', nodeId: undefined, reason }),
  });
  const info: BridgeInfo = {
    name: door.name,
    protocol,
    transport: flags.transport,
    pid: process.pid,
    command: maskCommand(command),
  };
  let running: RunningBridge | undefined;
  answerControlRequests(door.lock, {
    status: () => ({ ...info, ...door.status(), sessions: running?.bridge.liveSessions() ?? [] }),
    refresh: async () => door.refreshAccount?.(),
    stop: () => stopped.resolve('stop'),
  });
  await door.announce(info);

  const [{ runBridge }, { createLog }] = await Promise.all([import('../../daemon/run-bridge.ts'), import('../log.ts')]);
  running = runBridge(door.name, createLog(flags.logLevel), secretsOf(command, { ...process.env, ...variables }), {
    protocol,
    child,
    warm: flags.warm,
    maxSessions: flags.maxSessions,
    maxReply: flags.maxMessage ?? (flags.transport === 'iroh' ? limits.message.sizeTowardIroh : limits.message.size),
    trust: door.gate,
  });
  started.resolve(running);
  for (const notice of notices) running.report({ type: 'notice', notice });

  await stopped.promise;
  await running.stop();
  await door.close();
}
