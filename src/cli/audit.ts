import { type AuditEntry, AuditWriter } from '../daemon/audit-file.ts';
import { note } from './terminal.ts';

/** Records what a command did. */
export function audit(...entries: AuditEntry[]): Promise<void> {
  const writer = new AuditWriter((problem) => note(`warning: ${problem}`));
  for (const entry of entries) writer.add(entry);
  return writer.flush();
}
