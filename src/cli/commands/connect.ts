import { constants } from 'node:os';
import type { Logger } from 'pino';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import { childChannel } from '../../bridge/child-channel.ts';
import { faultEvent } from '../../bridge/events.ts';
import { Session } from '../../bridge/session.ts';
import type { Exit } from '../../child/child.ts';
import { type Command, findProgram, inheritedEnvironment } from '../../child/command.ts';
import type { Channel, Ending, Protocol } from '../../transports/channel.ts';
import type { Relay } from '../../transports/iroh/endpoint.ts';
import { MessageBudget } from '../../transports/message-budget.ts';
import { stdioChannel } from '../../transports/stdio.ts';
import { dial } from '../dial.ts';
import { logFault } from '../event-log.ts';
import { createLog, flushLog, type LogLevel } from '../log.ts';
import { stopSignal } from '../signals.ts';

interface ConnectFlags {
  relay: Relay;
  maxMessage?: number;
  logLevel: LogLevel;
}

/** The user's own program may go on working after the session, and is ended only if the session failed. */
async function startClient(
  command: Command,
  budget: MessageBudget,
): Promise<{ channel: Channel; exited: Promise<Exit> }> {
  const { startChild } = await import('../../child/child.ts');
  const child = startChild({ command, environment: inheritedEnvironment(), sharesTerminal: true });
  const close = async ({ kind }: Ending): Promise<void> => {
    child.stdin.end();
    if (kind !== 'done') await within(limits.child.afterEndOfInput, child.exited).then(child.stop);
  };
  return { channel: { ...childChannel(child, budget), close }, exited: child.exited };
}

/** The ending to report as the bridge's failure, if there is one. */
async function remoteFailure(session: Session, remote: Channel, hasClient: boolean): Promise<Ending | undefined> {
  const [first, theirs] = [await session.closed, await remote.ended];
  // A client with nothing to ask can finish before a refusal arrives.
  if (theirs.kind === 'refused' || theirs.kind === 'busy') return theirs;
  if (first === theirs && theirs.kind !== 'done') return theirs;
  // A client of ours has seen the errors, and its own exit code says what it made of them.
  if (hasClient) return undefined;
  return session.failedRequests > 0 ? first : theirs.kind === 'failed' ? theirs : undefined;
}

/** Both are warnings, so that whoever sees the one also sees the other. */
function logPause(log: Logger, isPaused: boolean): void {
  if (isPaused)
    log.warn({ event: 'paused' }, 'The bridge does not answer. The session is paused for up to 10 minutes.');
  else log.warn({ event: 'resumed' }, 'The bridge answers again, and the session goes on.');
}

export async function connect(
  protocol: Protocol,
  address: string,
  [program, ...args]: readonly string[],
  { relay, maxMessage = limits.message.size, logLevel }: ConnectFlags,
): Promise<void> {
  const command: Command | undefined = program === undefined ? undefined : [findProgram(program), ...args];
  const budget = new MessageBudget(maxMessage);
  const log = createLog(logLevel);
  const remote = await dial(protocol, address, { relay, maxMessage, onPause: (isPaused) => logPause(log, isPaused) });
  const client = command && (await startClient(command, budget));
  const session = new Session(client?.channel ?? stdioChannel(process.stdin, process.stdout, budget), remote.channel, {
    onFault: (from, fault, message) => logFault(log, faultEvent(from, fault, message)),
  });

  const finished = remoteFailure(session, remote.channel, client !== undefined).then(async (failure) => {
    if (failure) throw remote.explain(failure);
    return client ? ((await client.exited).code ?? 1) : 0;
  });
  const outcome = await Promise.race([finished, stopSignal()]).finally(flushLog);
  if (typeof outcome === 'string') session.close({ kind: 'shutdown', reason: 'the client was stopped' });
  await session.closed;
  process.exitCode = typeof outcome === 'string' ? 128 + constants.signals[outcome] : outcome;
}
