import { printable, shellWords } from '../../base/text.ts';
import { formatDuration, formatSize } from '../../base/units.ts';
import type { SessionStatus } from '../../bridge/bridge.ts';
import { askBridges, type BridgeStatus } from '../../daemon/control.ts';
import type { KeptTurnStatus } from '../../kept/status.ts';
import { shortId } from '../../tickets/node-id.ts';
import { field, note, paint, print, printJson, table } from '../terminal.ts';

function deviceName({ label, nodeId }: SessionStatus | KeptTurnStatus): string {
  return label ?? (nodeId ? shortId(nodeId) : 'WebSocket client');
}

function turnRow(turn: KeptTurnStatus): string[] {
  const state = turn.state === 'waiting' ? 'waiting for an answer' : turn.state;
  return [turn.id, deviceName(turn), state, formatDuration(Date.now() - turn.startedAt)];
}

function sessionRow(session: SessionStatus): string[] {
  const { path, rttMs, bytesIn, bytesOut, startedAt } = session;
  return [
    deviceName(session),
    path,
    rttMs === undefined ? '' : `${rttMs} ms`,
    formatSize(bytesIn),
    formatSize(bytesOut),
    formatDuration(Date.now() - startedAt),
  ];
}

function describe(status: BridgeStatus): string {
  const {
    name,
    protocol,
    transport,
    pid,
    address,
    command,
    iroh,
    account,
    unstoredRevocations = [],
    sessions,
  } = status;
  const rows =
    sessions.length > 0
      ? table(['DEVICE', 'PATH', 'RTT', 'IN', 'OUT', 'AGE'], sessions.map(sessionRow))
      : 'No sessions.';
  const { keptTurns = [] } = status;
  const turns = keptTurns.length > 0 ? [table(['KEPT TURN', 'DEVICE', 'STATE', 'AGE'], keptTurns.map(turnRow))] : [];
  return [
    `${paint('bold', name)}: ${protocol.toUpperCase()} over ${transport}, process ${pid}`,
    field('Address', address),
    field('Command', printable(shellWords(command))),
    ...(iroh ? [field('Relay', printable([iroh.relay, iroh.relayUrl].join(' ').trim()))] : []),
    ...(account ? [field('Account', printable(account.detail))] : []),
    ...unstoredRevocations.map((nodeId) => field('Revoked', `${shortId(nodeId)}, but that is not stored yet`)),
    ...[rows, ...turns].map((lines) => lines.replace(/^/gm, '  ')),
  ].join('\n');
}

export async function status({ json, check }: { json?: boolean; check?: boolean }): Promise<void> {
  const answers = await askBridges('status');
  const bridges = answers.flatMap(({ status }) => status ?? []);
  for (const { name, status } of answers) {
    if (!status) note(`warning: The bridge "${name}" is there, but does not answer.`);
  }
  if (json) printJson(bridges);
  else print(bridges.map(describe).join('\n\n') || `No bridge ${answers.length > 0 ? 'answers' : 'is running'}.`);
  if (check && bridges.length === 0) process.exitCode = 1;
}
