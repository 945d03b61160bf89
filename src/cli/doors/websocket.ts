import { limits } from '../../base/limits.ts';
import { bridgeLockName } from '../../daemon/control.ts';
import { tryLock } from '../../state/lock.ts';
import type { Protocol } from '../../transports/channel.ts';
import { listenOnWebSocket } from '../../transports/websocket/listen.ts';
import { loadToken, webSocketUrl } from '../../transports/websocket/token.ts';
import { heading, urlLines } from '../banner.ts';
import type { BridgeFlags } from '../commands/bridge.ts';
import { print, printJson } from '../terminal.ts';
import { type Door, type DoorContext, nameInUse } from './door.ts';

/** Browsers send an origin in lower case and without a path. */
function extraOrigins(): string[] {
  const origins = (process.env.THUNDERBOLT_APP_ORIGIN ?? '').split(',');
  return origins.map((origin) => origin.trim().replace(/\/+$/, '').toLowerCase()).filter(Boolean);
}

export async function open(protocol: Protocol, flags: BridgeFlags, context: DoorContext): Promise<Door> {
  const token = await loadToken(flags.tokenFile);
  const maxMessage = flags.maxMessage ?? limits.message.size;
  const { port, prepare, close } = await listenOnWebSocket(
    flags.port,
    { token, extraOrigins: extraOrigins(), maxMessage },
    context,
  );
  const url = webSocketUrl(port, context.isService ? undefined : token);
  // No identity hangs on the name here, so unnamed bridges can run side by side.
  for (const name of flags.name ? [flags.name] : [protocol, `${protocol}-${port}`]) {
    const lock = await tryLock(bridgeLockName('wss', name));
    if (!lock) continue;
    return {
      name,
      lock,
      close,
      status: () => ({ address: webSocketUrl(port) }),
      announce: async (info) => {
        if (flags.json) printJson({ event: 'ready', ...info, port, url });
        else print(...heading(info), ...urlLines(protocol, url));
        void prepare();
      },
    };
  }
  throw nameInUse(flags.name ?? protocol);
}
