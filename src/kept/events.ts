import type { SessionInfo } from '../bridge/events.ts';

export type KeptEvent =
  /** Something has happened to a turn that its client is missing. `change` is in the bridge's own words. */
  | { type: 'kept-turn'; turn: string; session: SessionInfo; change: string }
  | { type: 'agent-ended'; pid: number | undefined; reason: string }
  | { type: 'problem'; problem: string };
