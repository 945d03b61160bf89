import type { BridgeConfig } from '../daemon/config.ts';
import type { DaemonEvent } from '../daemon/events.ts';
import { startBridge } from '../daemon/start-bridge.ts';
import { webSocketUrl } from '../transports/websocket/token.ts';
import { heading, lateRelayLines, ticketLines, urlLines } from './banner.ts';
import { createEventLog } from './event-log.ts';
import { createLog, flushLog, type LogLevel } from './log.ts';
import { stopSignal } from './signals.ts';
import { jsonLine, print, printWithoutBlocking } from './terminal.ts';

export interface Output {
  logLevel: LogLevel;
  json?: boolean | undefined;
  /** A service's output lands in logs that others may be able to read, so its token is left out. */
  isService: boolean;
}

async function readyLines(
  { info, address }: DaemonEvent & { type: 'ready' },
  config: BridgeConfig,
  { json, isService }: Output,
): Promise<string[]> {
  if (address.transport === 'iroh') {
    if (json) return [jsonLine({ event: 'ready', ...info, ...address })];
    return [...heading(info), ...(await ticketLines(info.protocol, address))];
  }
  const { port, token } = address;
  const url = webSocketUrl(port, isService ? undefined : token);
  return json ? [jsonLine({ event: 'ready', ...info, port, url })] : [...heading(info), ...urlLines(config, url, port)];
}

/** Runs a bridge until it is stopped, with its address on stdout and its log on stderr. */
export async function runBridge(config: BridgeConfig, output: Output): Promise<void> {
  const signalled = stopSignal();
  const log = createEventLog(createLog(output.logLevel));
  const canPair = config.listener.transport === 'iroh' && process.stdin.isTTY;
  const bridge = await startBridge(config, {
    owner: canPair ? (await import('./pairing-questions.ts')).ownerAtTerminal : undefined,
    report: (event) => {
      if (event.type === 'ready') void readyLines(event, config, output).then((lines) => print(...lines));
      else if (event.type !== 'online') log(event);
      else if (output.json) printWithoutBlocking(jsonLine({ event: 'online', ...event.info, ...event.address }));
      else void lateRelayLines(event.info, event.address).then((lines) => printWithoutBlocking(...lines));
    },
  });
  void signalled.then(bridge.stop);
  await bridge.stopped.finally(flushLog);
}
