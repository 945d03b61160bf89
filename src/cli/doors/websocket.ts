import { resolve } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { bridgeLockName } from '../../daemon/control.ts';
import { tryLock } from '../../state/lock.ts';
import { loadOrCreateSecret, randomSecret } from '../../state/secret-file.ts';
import type { Protocol } from '../../transports/channel.ts';
import { listenOnWebSocket } from '../../transports/websocket/listen.ts';
import { heading, urlLines } from '../banner.ts';
import type { BridgeFlags } from '../commands/bridge.ts';
import { print, printJson } from '../terminal.ts';
import { type Door, type DoorEvents, nameInUse } from './door.ts';

async function loadToken(file: string | undefined): Promise<string> {
  if (file === undefined) return randomSecret();
  const remedy = 'A token is 32 or more letters, digits, "-" or "_". Delete the file to get a new one.';
  return loadOrCreateSecret(resolve(file), remedy, /^[\w-]{32,512}$/);
}

/** Browsers send an origin in lower case and without a path. */
function extraOrigins(): string[] {
  const origins = (process.env.THUNDERBOLT_APP_ORIGIN ?? '').split(',');
  return origins.map((origin) => origin.trim().replace(/\/+$/, '').toLowerCase()).filter(Boolean);
}

export async function open(protocol: Protocol, flags: BridgeFlags, events: DoorEvents): Promise<Door> {
  if (flags.bind) throw new UserError('The WebSocket listens on loopback only.', '--bind goes with --transport iroh.');
  const listener = await listenOnWebSocket(
    {
      port: flags.port,
      token: await loadToken(flags.tokenFile),
      extraOrigins: extraOrigins(),
      maxMessage: flags.maxMessage ?? limits.message.size,
    },
    events,
  );
  const { url, port, close } = listener;
  // No identity hangs on the name here, so unnamed bridges can run side by side.
  for (const name of flags.name ? [flags.name] : [protocol, `${protocol}-${port}`]) {
    const lock = await tryLock(bridgeLockName('wss', name));
    if (!lock) continue;
    return {
      name,
      lock,
      close,
      address: () => ({ port }),
      announce: async (status) => {
        if (flags.json) printJson({ event: 'ready', ...status(), url });
        else print(...heading(status()), ...urlLines(protocol, url));
      },
    };
  }
  throw nameInUse(flags.name ?? protocol);
}
