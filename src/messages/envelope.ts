import type { Field, Watch } from './scanner.ts';

/** All that the bridge knows of a JSON-RPC message. Ids stay as written, so that large numbers survive. */
export interface Envelope {
  kind: 'request' | 'notification' | 'response' | 'invalid';
  id: string | undefined;
  method: string | undefined;
  fields: readonly (Field | undefined)[];
}

// biome-ignore format: reads best in a row
export enum Slot { Version, Id, Method, Outcome, Params, SessionId, Cwd, CancelledId, Name, Update, UpdateType, ToolKind, ToolName }

export const WATCHED: readonly Watch[] = [
  { name: 'jsonrpc', slot: Slot.Version },
  { name: 'id', slot: Slot.Id },
  { name: 'method', slot: Slot.Method },
  { name: 'result', slot: Slot.Outcome },
  { name: 'error', slot: Slot.Outcome },
  {
    name: 'params',
    slot: Slot.Params,
    members: [
      { name: 'sessionId', slot: Slot.SessionId },
      { name: 'cwd', slot: Slot.Cwd },
      { name: 'requestId', slot: Slot.CancelledId },
      { name: 'name', slot: Slot.Name },
      {
        name: 'update',
        slot: Slot.Update,
        members: [
          { name: 'sessionUpdate', slot: Slot.UpdateType },
          { name: 'kind', slot: Slot.ToolKind },
          { name: 'name', slot: Slot.ToolName },
        ],
      },
    ],
  },
];

export function stringValue(field: Field | undefined): string | undefined {
  const text = field?.text;
  if (!text?.startsWith('"')) return undefined;
  return text.includes('\\') ? JSON.parse(text) : text.slice(1, -1);
}

/** Equal for ids of equal value: the other side may answer `1.0` with `1`, or spell a string's characters another way. */
export function idKey(id: string): unknown {
  return JSON.parse(id);
}

export function toEnvelope(fields: readonly (Field | undefined)[]): Envelope {
  const written = fields[Slot.Id]?.text;
  const id = written === 'true' || written === 'false' ? undefined : written;
  const method = stringValue(fields[Slot.Method]);
  let kind: Envelope['kind'] = 'invalid';
  // Servers silently drop a request whose params are a scalar, so it is invalid here. Many accept null, so that passes.
  const hasScalarParams = (fields[Slot.Params]?.text ?? 'null') !== 'null';
  if (stringValue(fields[Slot.Version]) === '2.0' && !hasScalarParams && (id !== undefined || !fields[Slot.Id])) {
    if (method !== undefined) kind = id === undefined ? 'notification' : 'request';
    else if (fields[Slot.Outcome] && !fields[Slot.Method]) kind = 'response';
  }
  return { kind, id, method, fields };
}

export enum ErrorCode {
  Parse = -32700,
  InvalidRequest = -32600,
  Internal = -32603,
  NotFound = -32002,
  Cancelled = -32800,
}
