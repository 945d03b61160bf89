import type { Logger } from 'pino';
import { limits } from '../base/limits.ts';
import { plural, truncate } from '../base/text.ts';
import { endingFor } from '../bridge/admission.ts';
import type { FaultEvent, SessionInfo } from '../bridge/events.ts';
import type { DaemonEvent, Report } from '../daemon/events.ts';
import { FloodGuard } from '../daemon/flood-guard.ts';
import { shortId } from '../tickets/node-id.ts';
import { nodeIdOf } from '../transports/channel.ts';
import { allowCommand } from './allow-command.ts';

function who({ proof, label }: SessionInfo): string {
  return label ?? (proof.kind === 'device' ? `device ${shortId(proof.nodeId)}` : 'WebSocket client');
}

function sessionFields({ type, session, pid }: DaemonEvent & { type: 'connected' | 'disconnected' }): object {
  return { event: type, session: session.number, nodeId: nodeIdOf(session.proof), child: pid };
}

function describeRefused({ proof, refusal, whyNotOnAccount }: DaemonEvent & { type: 'refused' }): string {
  const refused = `Refused a ${proof.kind === 'device' ? 'device' : 'connection'}: ${endingFor(refusal).reason}.`;
  if (refusal === 'busy') return `${refused} See --max-sessions.`;
  if (proof.kind !== 'device') return refused;
  return [refused, whyNotOnAccount, `To let it in: ${allowCommand(proof.nodeId, refusal)}`].filter(Boolean).join(' ');
}

export function logFault(log: Logger, { from, fault, excerpt, pid }: FaultEvent): void {
  const text = truncate(excerpt, limits.message.excerpt);
  // A broken message may hold the user's data, so only output that is no message at all is shown by default.
  if (from === 'server' && fault.kind !== 'past-limit' && !text.includes('"jsonrpc"')) {
    log.info({ event: 'stdout', child: pid }, `stdout: ${text}`);
    return;
  }
  log.warn({ event: 'dropped', child: pid }, `A message from the ${from} ${fault.description}, and was not passed on.`);
  log.debug({ event: 'dropped', child: pid }, `It began: ${text}`);
}

/** Tells the operator what a bridge does. */
export function createEventLog(log: Logger): Report {
  const guard = (what: string): FloodGuard =>
    new FloodGuard((count) => log.warn({ event: 'flood', count }, `${plural(count, `more ${what}`)} not shown.`));
  const [refusals, handshakes, faults] = [guard('refusal'), guard('failed handshake'), guard('bad client message')];

  return (event) => {
    switch (event.type) {
      case 'connected':
        return log.info(sessionFields(event), `${who(event.session)} connected.`);
      case 'disconnected': {
        const { kind, reason } = event.ending;
        const fields = { ...sessionFields(event), ending: kind };
        return log[kind === 'failed' ? 'warn' : 'info'](fields, `Session of ${who(event.session)} ended: ${reason}.`);
      }
      case 'refused':
        if (!refusals.allows()) return;
        return log.warn({ event: event.type, nodeId: nodeIdOf(event.proof) }, describeRefused(event));
      case 'failed-handshake':
        if (!handshakes.allows()) return;
        return log.warn({ event: 'refused' }, `Refused a connection: ${event.problem}.`);
      case 'fault':
        if (event.from === 'client' && !faults.allows()) return;
        return logFault(log, event);
      case 'stderr':
        return log.info({ event: event.type, child: event.pid }, `stderr: ${event.line}`);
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
      case 'kept-turn':
        return log.info(
          { event: event.type, turn: event.turn },
          `Turn ${event.turn} of ${who(event.session)}: ${event.change}`,
        );
      case 'agent-ended':
        return log.info({ event: event.type, child: event.pid }, `An agent has ended: ${event.reason}.`);
      case 'relay':
        if (event.isOnline) return log.info({ event: event.type }, 'The relay answers again.');
        return log.warn({ event: event.type }, 'The relay does not answer, so the app cannot reach this bridge now.');
      case 'paired':
        return log.info({ event: event.type, nodeId: event.nodeId }, `Allowed device ${shortId(event.nodeId)}.`);
      case 'revoked-in-app':
        return log.info(
          { event: event.type, nodeId: event.nodeId },
          `Device ${shortId(event.nodeId)} was revoked in the app.`,
        );
      case 'revoked-by-hand':
        return log.info({ event: event.type }, `The revocation of device ${shortId(event.nodeId)} is stored now.`);
      case 'notice':
        return log.info({ event: event.type }, event.notice);
      case 'problem':
        return log.warn({ event: event.type }, event.problem);
    }
  };
}
