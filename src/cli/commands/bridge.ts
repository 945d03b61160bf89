import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { createRedactor, maskCommand, secretsOf } from '../../base/secrets.ts';
import { deferred } from '../../base/wait.ts';
import type { Bridge } from '../../bridge/bridge.ts';
import type { BridgeEvent } from '../../bridge/events.ts';
import { type Command, findProgram, inheritedEnvironment } from '../../child/command.ts';
import { answerControlRequests, type BridgeStatus, type Transport } from '../../daemon/control.ts';
import type { Protocol } from '../../transports/channel.ts';
import type { Relay } from '../../transports/iroh/endpoint.ts';
import type { BindAddress } from '../../transports/iroh/sockets.ts';
import type { Door, DoorEvents } from '../doors/door.ts';
import type { LogLevel } from '../log.ts';
import { stopSignal } from '../signals.ts';

export interface BridgeFlags {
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

function readCommand(protocol: Protocol, misplaced: readonly string[], [program, ...args]: readonly string[]): Command {
  if (misplaced.length > 0 || program === undefined) {
    throw new UserError(
      misplaced.length > 0 ? `"${misplaced[0]}" is not a subcommand of ${protocol}.` : 'There is no command to bridge.',
      `Put the command after "--": thunderbolt ${protocol} [options] -- <command...>`,
    );
  }
  findProgram(program);
  return [program, ...args];
}

async function openDoor(protocol: Protocol, flags: BridgeFlags, events: DoorEvents): Promise<Door> {
  const { open } = await (flags.transport === 'iroh' ? import('../doors/iroh.ts') : import('../doors/websocket.ts'));
  return open(protocol, flags, events);
}

export async function bridge(
  protocol: Protocol,
  misplaced: readonly string[],
  tail: readonly string[],
  flags: BridgeFlags,
): Promise<void> {
  const command = readCommand(protocol, misplaced, tail);
  const stopped = stopSignal();

  // The door opens and the address is printed before the rest has loaded. Early peers wait for it here.
  const running = deferred<{ bridge: Bridge; report(event: BridgeEvent): void }>();
  const report = (event: BridgeEvent): void => void running.promise.then((rest) => rest.report(event));
  const door = await openDoor(protocol, flags, {
    onArrival: (arrival) => void running.promise.then((rest) => rest.bridge.welcome(arrival)),
    onTurnedAway: (reason) => report({ type: 'refused', nodeId: undefined, reason }),
    onProblem: (problem) => report({ type: 'problem', problem }),
  });
  const status = (): BridgeStatus => ({
    name: door.name,
    protocol,
    transport: flags.transport,
    pid: process.pid,
    command: maskCommand(command),
    ...door.address(),
  });
  answerControlRequests(door.lock, status);
  await door.announce(status);

  const [{ Bridge }, { createEventLog }, { createLog }] = await Promise.all([
    import('../../bridge/bridge.ts'),
    import('../../daemon/event-log.ts'),
    import('../log.ts'),
  ]);
  const logEvent = createEventLog(createLog(flags.logLevel), createRedactor(secretsOf(command, process.env)));
  const bridge = new Bridge({
    protocol,
    child: { command, environment: inheritedEnvironment() },
    warm: flags.warm,
    maxSessions: flags.maxSessions,
    maxReply: flags.maxMessage ?? (flags.transport === 'iroh' ? limits.message.sizeTowardIroh : limits.message.size),
    trust: door.trust,
    report: logEvent,
  });
  running.resolve({ bridge, report: logEvent });

  await stopped;
  await bridge.stop();
  await door.close();
}
