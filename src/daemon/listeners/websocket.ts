import { admitTokenHolders } from '../../bridge/admission.ts';
import { tryLock } from '../../state/lock.ts';
import type { MessageBudget } from '../../transports/message-budget.ts';
import { listenOnWebSocket } from '../../transports/websocket/listen.ts';
import { loadToken, webSocketUrl } from '../../transports/websocket/token.ts';
import type { BridgeConfig, WebSocketConfig } from '../config.ts';
import { bridgeLockName } from '../control.ts';
import type { Report } from '../events.ts';
import { type Listener, nameInUse } from './listener.ts';

/** Browsers send an origin in lower case and without a path. */
function extraOrigins(): string[] {
  const origins = (process.env.THUNDERBOLT_APP_ORIGIN ?? '').split(',');
  return origins.map((origin) => origin.trim().replace(/\/+$/, '').toLowerCase()).filter(Boolean);
}

export async function openWebSocketListener(
  bridge: BridgeConfig,
  config: WebSocketConfig,
  budget: MessageBudget,
  report: Report,
): Promise<Listener> {
  const token = await loadToken(config.tokenFile);
  const { port, accept, close } = await listenOnWebSocket(config.port, { token, extraOrigins: extraOrigins(), budget });
  // A WebSocket bridge has no key that depends on its name, so a second unnamed one is named after its port.
  const names = bridge.name ? [bridge.name] : [bridge.protocol, `${bridge.protocol}-${port}`];
  for (const name of names) {
    const lock = await tryLock(bridgeLockName('wss', name));
    if (!lock) continue;
    return {
      name,
      lock,
      admission: admitTokenHolders(),
      start: (info, events) => {
        report({ type: 'ready', info, address: { transport: 'wss', port, token } });
        return accept(events);
      },
      status: () => ({ address: webSocketUrl(port) }),
      close,
    };
  }
  await close();
  throw nameInUse(bridge.name ?? bridge.protocol);
}
