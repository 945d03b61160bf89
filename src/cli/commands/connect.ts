import { constants } from 'node:os';
import { limits } from '../../base/limits.ts';
import { childChannel } from '../../bridge/child-channel.ts';
import { Session } from '../../bridge/session.ts';
import type { Child } from '../../child/child.ts';
import { findProgram, inheritedEnvironment } from '../../child/command.ts';
import { logFault } from '../../daemon/event-log.ts';
import type { Protocol } from '../../transports/channel.ts';
import type { Relay } from '../../transports/iroh/endpoint.ts';
import { stdioChannel } from '../../transports/stdio.ts';
import { dial } from '../dial.ts';
import type { LogLevel } from '../log.ts';
import { stopSignal } from '../signals.ts';

interface ConnectFlags {
  relay: Relay;
  maxMessage?: number;
  logLevel: LogLevel;
}

async function startClient(program: string, args: readonly string[]): Promise<Child> {
  const { startChild } = await import('../../child/child.ts');
  return startChild({ command: [program, ...args], environment: inheritedEnvironment() });
}

export async function connect(
  protocol: Protocol,
  address: string,
  [program, ...args]: readonly string[],
  { relay, maxMessage = limits.message.size, logLevel }: ConnectFlags,
): Promise<void> {
  if (program !== undefined) findProgram(program);
  const [remote, log] = await Promise.all([
    dial(protocol, address, relay, maxMessage),
    import('../log.ts').then(({ createLog }) => createLog(logLevel)),
  ]);
  const client = program === undefined ? undefined : await startClient(program, args);
  const local = client ? childChannel(client, maxMessage) : stdioChannel(process.stdin, process.stdout, maxMessage);
  const session = new Session(local, remote.channel, {
    onFault: (from, fault, message) => logFault(log, { from, fault, message, pid: undefined }, String),
  });

  let signal: NodeJS.Signals | undefined;
  void stopSignal().then((received) => {
    signal = received;
    session.close({ kind: 'shutdown', reason: 'the client was stopped' });
  });

  const ending = await session.closed;
  const remoteEnding = await remote.channel.ended;
  // A client with nothing to ask can finish before a refusal arrives.
  const wasTurnedAway = remoteEnding.kind === 'refused' || remoteEnding.kind === 'busy';
  if (signal) process.exitCode = 128 + constants.signals[signal];
  else if (wasTurnedAway || (ending === remoteEnding && ending.kind !== 'done')) throw remote.explain(remoteEnding);
  else if (client) process.exitCode = (await client.exited).code ?? 1;
  else if (session.failedRequests > 0) throw remote.explain(ending);
  else if (remoteEnding.kind === 'failed') throw remote.explain(remoteEnding);
}
