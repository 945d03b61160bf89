import { plural, truncate } from '../base/text.ts';
import type { BridgeEvent, SessionInfo } from '../bridge/events.ts';
import type { AuditEntry } from './audit-file.ts';
import { FloodGuard } from './flood-guard.ts';

const LONGEST_TOOL_NAME = 200;

const about = ({ number, nodeId, label }: SessionInfo): Partial<AuditEntry> => ({ session: number, nodeId, label });

/** Picks what the audit log keeps of a bridge's events: who and which tool, never an argument or a result. */
export function createAudit(add: (entry: AuditEntry) => void): (event: BridgeEvent) => void {
  const guard = (): FloodGuard =>
    new FloodGuard((count) => add({ event: 'refused', reason: `${plural(count, 'more refusal')}, not listed` }));
  const [devices, handshakes] = [guard(), guard()];
  return (event) => {
    switch (event.type) {
      case 'connected':
        return add({ event: 'connected', ...about(event.session) });
      case 'disconnected': {
        const { session, ending, wasRevoked } = event;
        return add({ event: wasRevoked ? 'revoked' : 'disconnected', ...about(session), reason: ending.reason });
      }
      case 'refused':
        return (event.nodeId ? devices : handshakes).allows()
          ? add({ event: 'refused', nodeId: event.nodeId, reason: event.reason })
          : undefined;
      case 'tool':
        return add({ event: 'tool', ...about(event.session), tool: truncate(event.tool, LONGEST_TOOL_NAME) });
      case 'paired':
        return add({ event: 'allowed', nodeId: event.nodeId, reason: "at the bridge's prompt" });
      case 'revoked-in-app':
        return add({ event: 'revoked', nodeId: event.nodeId, reason: 'in the app' });
    }
  };
}
