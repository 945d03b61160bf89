import { type Envelope, Slot, stringValue } from '../messages/envelope.ts';

/** The name of the MCP tool that a client's message calls, if it calls one. */
export function toolCalledBy({ method, fields }: Envelope): string | undefined {
  return method === 'tools/call' ? (stringValue(fields[Slot.Name]) ?? 'unnamed') : undefined;
}
