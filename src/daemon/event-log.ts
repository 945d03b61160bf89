import type { Logger } from 'pino';
import { allowCommand } from '../allowlist/reasons.ts';
import { limits } from '../base/limits.ts';
import { plural, truncate } from '../base/text.ts';
import type { BridgeEvent, SessionInfo } from '../bridge/events.ts';
import { shortId } from '../tickets/node-id.ts';
import { BUSY } from '../transports/channel.ts';
import { FloodGuard } from './flood-guard.ts';

type Redactor = (text: string) => string;

function who({ nodeId, label }: SessionInfo): string {
  return label ?? (nodeId ? `device ${shortId(nodeId)}` : 'WebSocket client');
}

function sessionFields({ number, nodeId, pid }: SessionInfo): object {
  return { session: number, nodeId, child: pid };
}

export function logFault(log: Logger, event: Omit<BridgeEvent & { type: 'fault' }, 'type'>, redact: Redactor): void {
  const { from, fault, message, pid } = event;
  const text = truncate(redact(message.bytes.toString('utf8', 0, 2 * limits.message.excerpt)), limits.message.excerpt);
  // A broken message is still a message, and its body stays out of the default log.
  if (from === 'server' && fault.kind !== 'past-limit' && !text.includes('"jsonrpc"')) {
    log.info({ event: 'stdout', child: pid }, `stdout: ${text}`);
    return;
  }
  log.warn({ event: 'dropped', child: pid }, `A message from the ${from} ${fault.description}, and was not passed on.`);
  log.debug({ event: 'dropped', child: pid }, `It began: ${text}`);
}

/** Tells the operator what a bridge does. */
export function createEventLog(log: Logger, redact: Redactor): (event: BridgeEvent) => void {
  const guard = (what: string): FloodGuard =>
    new FloodGuard((count) => log.warn({ event: 'flood', count }, `${plural(count, `more ${what}`)} not shown.`));
  const [refusals, handshakes, faults] = [guard('refusal'), guard('failed handshake'), guard('bad client message')];

  return (event) => {
    switch (event.type) {
      case 'connected':
        return log.info({ event: event.type, ...sessionFields(event.session) }, `${who(event.session)} connected.`);
      case 'disconnected': {
        const { kind, reason } = event.ending;
        const fields = { event: event.type, ...sessionFields(event.session), ending: kind };
        return log[kind === 'failed' ? 'warn' : 'info'](fields, `Session of ${who(event.session)} ended: ${reason}.`);
      }
      case 'refused': {
        const { nodeId, reason } = event;
        if (!(nodeId ? refusals : handshakes).allows()) return;
        const remedy =
          reason === BUSY.reason
            ? ' See --max-sessions.'
            : nodeId
              ? ` To let it in: ${allowCommand(nodeId, reason)}`
              : '';
        return log.warn(
          { event: event.type, nodeId },
          `Refused a ${nodeId ? 'device' : 'connection'}: ${reason}.${remedy}`,
        );
      }
      case 'fault':
        return event.from === 'server' || faults.allows() ? logFault(log, event, redact) : undefined;
      case 'stderr':
        return log.info({ event: event.type, child: event.pid }, `stderr: ${redact(event.line)}`);
      case 'spare-died':
        return log.warn(
          { event: event.type, child: event.pid },
          `The command ${event.description} before any client came. It starts again when one does.`,
        );
      case 'account': {
        const { state, detail } = event.status;
        const level = state === 'connecting' ? 'debug' : state === 'active' || state === 'signed-out' ? 'info' : 'warn';
        return log[level]({ event: event.type, state }, detail);
      }
      case 'paired':
        return log.info({ event: event.type, nodeId: event.nodeId }, `Allowed device ${shortId(event.nodeId)}.`);
      case 'revoked-in-app':
        return log.info(
          { event: event.type, nodeId: event.nodeId },
          `Device ${shortId(event.nodeId)} was revoked in the app.`,
        );
      case 'notice':
        return log.info({ event: event.type }, event.notice);
      case 'problem':
        return log.warn({ event: event.type }, event.problem);
    }
  };
}
