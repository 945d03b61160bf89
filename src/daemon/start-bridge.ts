import type { Owner } from '../allowlist/pairing.ts';
import { UserError } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { createRedactor, maskCommand, secretsOf } from '../base/secrets.ts';
import { deferred } from '../base/wait.ts';
import { Bridge } from '../bridge/bridge.ts';
import type { BridgeEvent } from '../bridge/events.ts';
import { ProcessBackend } from '../bridge/process-backend.ts';
import type { KeptEvent } from '../kept/events.ts';
import { stateFolder } from '../state/paths.ts';
import { MessageBudget } from '../transports/message-budget.ts';
import { createAudit } from './audit.ts';
import { type AuditEntry, AuditWriter } from './audit-file.ts';
import type { BridgeConfig } from './config.ts';
import { answerControlRequests, type BridgeInfo } from './control.ts';
import type { DaemonEvent, Report } from './events.ts';
import type { Listener } from './listeners/listener.ts';
import { prepareTarget, type Target } from './target.ts';

export interface BridgeHooks {
  /** Secrets of the command are masked in these events. */
  report: Report;
  /** Who to ask about unknown devices. Without one, they are refused. */
  owner?: Owner | undefined;
}

export interface RunningBridge {
  stop(): void;
  /** Settles when its processes are gone. Rejects if the bridge had to stop by itself. */
  stopped: Promise<void>;
}

async function openListener(config: BridgeConfig, { report, owner }: BridgeHooks): Promise<Listener> {
  const { listener, maxMessage = limits.message.size } = config;
  const budget = new MessageBudget(maxMessage, limits.message.heldFromClients);
  if (listener.transport === 'wss') {
    return (await import('./listeners/websocket.ts')).openWebSocketListener(config, listener, budget, report);
  }
  return (await import('./listeners/iroh.ts')).openIrohListener(config, listener, budget, report, owner);
}

function replyBudget({ listener, maxMessage }: BridgeConfig): MessageBudget {
  const byDefault = listener.transport === 'iroh' ? limits.message.sizeTowardIroh : limits.message.size;
  return new MessageBudget(maxMessage ?? byDefault, limits.message.heldFromServers);
}

/** Makes the bridge's events fit to be shown: with secrets masked, and with the account's side of a refusal. */
function createPresenter(
  config: BridgeConfig,
  target: Target,
  { trust }: Listener,
): (event: BridgeEvent | KeptEvent) => DaemonEvent {
  const sandboxVariables = config.target.kind === 'command' ? config.target.sandbox?.variables : undefined;
  const redact = createRedactor(secretsOf(target.command, { ...process.env, ...sandboxVariables }));
  return (event) => {
    if (event.type === 'stderr') return { ...event, line: redact(event.line) };
    if (event.type === 'fault') return { ...event, excerpt: redact(event.excerpt) };
    if (event.type !== 'refused' || event.refusal !== 'unknown') return event;
    return { ...event, whyNotOnAccount: trust?.account.whyNotListed() };
  };
}

function stateFolderReplaced(): UserError {
  return new UserError(
    `The bridge has stopped: ${stateFolder()} was moved, replaced or deleted, so \`status\` and \`stop\` could not find it.`,
    'Start it again.',
  );
}

/** Assembles a bridge and runs it in the current directory. Throws a `UserError` if it cannot start. */
export async function startBridge(config: BridgeConfig, hooks: BridgeHooks): Promise<RunningBridge> {
  const { protocol } = config;
  const auditFile = new AuditWriter((problem) => hooks.report({ type: 'problem', problem }));
  const record = (entry: AuditEntry): void => auditFile.add({ bridge: listener.name, ...entry });
  const audit = createAudit(record);
  const report: Report = (event) => {
    hooks.report(event);
    audit(event);
  };

  const target = await prepareTarget(config.target);
  const keeping = protocol === 'acp' ? await import('../kept/backend.ts') : undefined;
  const listener = await openListener(config, { ...hooks, report });
  const present = createPresenter(config, target, listener);
  const reportOfBridge = (event: BridgeEvent | KeptEvent): void => report(present(event));
  const processes = new ProcessBackend({
    child: target.child,
    warm: config.warm,
    maxProcesses: config.maxSessions,
    budget: replyBudget(config),
    report: reportOfBridge,
  });
  const { name, lock, trust, admission } = listener;
  const { keep = limits.session.keep } = config;
  const kept =
    keeping && new keeping.KeptBackend({ bridgeName: name, processes, admission, keep, report: reportOfBridge });
  const bridge = new Bridge({ protocol, admission, backend: kept ?? processes, report: reportOfBridge });

  const stopRequest = deferred<UserError | undefined>();
  const stop = (): void => stopRequest.resolve(undefined);
  const { transport } = config.listener;
  const info: BridgeInfo = { name, protocol, transport, pid: process.pid, command: maskCommand(target.command) };
  lock.onLost(() => stopRequest.resolve(stateFolderReplaced()));
  const closeControl = answerControlRequests(lock, {
    status: () => ({ ...info, ...listener.status(), sessions: bridge.liveSessions(), keptTurns: kept?.keptTurns() }),
    refresh: async () => trust?.account.refresh(0),
    revoke: (nodeId) => void trust?.revokeUnstored(nodeId),
    stopTurn: async (id) => kept?.stopTurn(id),
    stop,
  });

  record({ event: 'started' });
  await listener.start(info, {
    onArrival: (arrival) => void bridge.handleArrival(arrival),
    onFailedHandshake: (problem) => report({ type: 'failed-handshake', problem }),
  });
  for (const notice of target.notices) report({ type: 'notice', notice });

  const stopped = stopRequest.promise.then(async (failure) => {
    await kept?.collectReceipts();
    await bridge.stop();
    trust?.stop();
    await listener.close();
    record({ event: 'stopped' });
    await auditFile.flush();
    lock.release();
    closeControl();
    if (failure) throw failure;
  });
  return { stop, stopped };
}
