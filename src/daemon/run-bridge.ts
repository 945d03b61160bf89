import type { Logger } from 'pino';
import { createRedactor } from '../base/secrets.ts';
import { Bridge, type BridgeOptions } from '../bridge/bridge.ts';
import type { BridgeEvent } from '../bridge/events.ts';
import { createAudit } from './audit.ts';
import { type AuditEntry, AuditWriter } from './audit-file.ts';
import { createEventLog } from './event-log.ts';

export interface RunningBridge {
  bridge: Bridge;
  report(event: BridgeEvent): void;
  stop(): Promise<void>;
}

/** Starts a bridge whose events go to the operator's log and to the audit log. */
export function runBridge(
  name: string,
  log: Logger,
  secrets: readonly string[],
  options: Omit<BridgeOptions, 'report'>,
): RunningBridge {
  const logEvent = createEventLog(log, createRedactor(secrets));
  const writer = new AuditWriter((problem) => logEvent({ type: 'problem', problem }));
  const record = (entry: AuditEntry): void => writer.add({ bridge: name, ...entry });
  const audit = createAudit(record);
  const report = (event: BridgeEvent): void => {
    logEvent(event);
    audit(event);
  };
  const bridge = new Bridge({ ...options, report });
  record({ event: 'started' });
  return {
    bridge,
    report,
    async stop() {
      await bridge.stop();
      record({ event: 'stopped' });
      await writer.flush();
    },
  };
}
