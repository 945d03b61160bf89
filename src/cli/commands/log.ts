import { printable } from '../../base/text.ts';
import type { AuditRecord } from '../../daemon/audit-file.ts';
import { readAudit } from '../../daemon/audit-reader.ts';
import { shortId } from '../../tickets/node-id.ts';

function describe({ time, bridge = '-', event, nodeId, label, tool, turn, reason }: AuditRecord): string {
  // A refused device's whole id is what `iroh allow` needs.
  const device = nodeId && (event === 'refused' || event === 'allowed' ? nodeId : shortId(`${nodeId}`));
  const details = [device, label && `(${label})`, tool && JSON.stringify(tool), turn && `turn ${turn}:`, reason].filter(
    Boolean,
  );
  return `${time.slice(0, 19)}Z  ${`${bridge}`.padEnd(8)} ${event.padEnd(12)} ${details.join(' ')}`.trimEnd();
}

interface LogFlags {
  lines?: number;
  since?: number;
  follow?: boolean;
  json?: boolean;
}

export async function log({ lines, since, follow, json }: LogFlags): Promise<void> {
  for await (const records of readAudit({ last: lines, since, follow })) {
    if (records.length === 0) continue;
    const text = records.map((record) => `${printable(json ? JSON.stringify(record) : describe(record))}\n`).join('');
    const readerLeft = await new Promise((written) => process.stdout.write(text, written));
    if (readerLeft) return;
  }
}
