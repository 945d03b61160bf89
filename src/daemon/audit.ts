import { plural, truncate } from '../base/text.ts';
import { endingFor } from '../bridge/admission.ts';
import type { SessionInfo } from '../bridge/events.ts';
import { nodeIdOf } from '../transports/channel.ts';
import type { AuditEntry } from './audit-file.ts';
import type { Report } from './events.ts';
import { FloodGuard } from './flood-guard.ts';

const LONGEST_TOOL_NAME = 200;

function about({ number, proof, label }: SessionInfo): Partial<AuditEntry> {
  return { session: number, nodeId: nodeIdOf(proof), label };
}

/** Picks what the audit log keeps of a bridge's events: who and which tool, never an argument or a result. */
export function createAudit(add: (entry: AuditEntry) => void): Report {
  const guard = (): FloodGuard =>
    new FloodGuard((count) => add({ event: 'refused', reason: `${plural(count, 'more refusal')}, not listed` }));
  const [refusals, handshakes] = [guard(), guard()];
  return (event) => {
    switch (event.type) {
      case 'connected':
        return add({ event: 'connected', ...about(event.session) });
      case 'disconnected': {
        const { session, ending, wasRevoked } = event;
        return add({ event: wasRevoked ? 'revoked' : 'disconnected', ...about(session), reason: ending.reason });
      }
      case 'refused':
        if (!refusals.allows()) return;
        return add({ event: 'refused', nodeId: nodeIdOf(event.proof), reason: endingFor(event.refusal).reason });
      case 'failed-handshake':
        if (!handshakes.allows()) return;
        return add({ event: 'refused', reason: event.problem });
      case 'tool':
        return add({ event: 'tool', ...about(event.session), tool: truncate(event.tool, LONGEST_TOOL_NAME) });
      case 'kept-turn':
        return add({ event: 'kept', ...about(event.session), turn: event.turn, reason: event.change });
      case 'paired':
        return add({ event: 'allowed', nodeId: event.nodeId, reason: "at the bridge's prompt" });
      case 'revoked-by-hand':
        return add({ event: 'revoked', nodeId: event.nodeId, reason: 'by hand' });
      case 'revoked-in-app':
        return add({ event: 'revoked', nodeId: event.nodeId, reason: 'in the app' });
    }
  };
}
