import { type Envelope, Slot, stringValue } from '../messages/envelope.ts';
import type { Protocol } from '../transports/channel.ts';
import type { Role } from './forwarding.ts';

/** The name of the tool that a message calls or reports, if it does. An ACP title is never used: it holds arguments. */
export function toolCalledBy(protocol: Protocol, from: Role, { method, fields }: Envelope): string | undefined {
  if (protocol === 'mcp') {
    return from === 'client' && method === 'tools/call' ? (stringValue(fields[Slot.Name]) ?? 'unnamed') : undefined;
  }
  if (from === 'client' || stringValue(fields[Slot.UpdateType]) !== 'tool_call') return undefined;
  return stringValue(fields[Slot.ToolName]) ?? stringValue(fields[Slot.ToolKind]) ?? 'other';
}
