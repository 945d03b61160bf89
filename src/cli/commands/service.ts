import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage, UserError } from '../../base/errors.ts';
import { runningBridges } from '../../daemon/control.ts';
import { launchd } from '../../daemon/service/launchd.ts';
import type { ServiceManager } from '../../daemon/service/manager.ts';
import { deletePrivateSettings } from '../../daemon/service/private-settings.ts';
import { systemd } from '../../daemon/service/systemd.ts';
import { note, print, printJson, table } from '../terminal.ts';

export type ServiceFormat = 'systemd' | 'launchd';

export function findManager(format?: ServiceFormat): ServiceManager {
  const chosen = format ?? { linux: 'systemd', darwin: 'launchd' }[process.platform as string];
  if (!chosen) {
    throw new UserError('Services need systemd or launchd.', 'On Windows, start the bridge from Task Scheduler.');
  }
  return chosen === 'systemd' ? systemd : launchd;
}

export function serviceFile(manager: ServiceManager, name: string): string {
  return join(manager.folder(), manager.affixes.join(name));
}

export async function serviceUninstall(name: string): Promise<void> {
  const manager = findManager();
  const file = serviceFile(manager, name);
  if (!existsSync(file)) {
    throw new UserError(`There is no service "${name}".`, '`thunderbolt service list` shows them.');
  }
  await manager.stop(name).catch((error) => note(`warning: It may still be running. ${errorMessage(error)}`));
  rmSync(file);
  deletePrivateSettings(name);
  print(`Removed the service "${name}".`);
}

export async function serviceList({ json }: { json?: boolean }): Promise<void> {
  const manager = findManager();
  const [prefix, suffix] = manager.affixes;
  const files = existsSync(manager.folder()) ? readdirSync(manager.folder()) : [];
  const running = (await runningBridges()).map(({ name }) => name);
  const services = files
    .filter((file) => file.startsWith(prefix) && file.endsWith(suffix))
    .map((file) => file.slice(prefix.length, -suffix.length))
    .map((name) => ({ name, running: running.includes(name), file: serviceFile(manager, name) }));
  const rows = services.map(({ name, running, file }) => [name, running ? 'running' : 'not running', file]);
  if (json) printJson(services);
  else print(rows.length > 0 ? table(['NAME', 'STATE', 'FILE'], rows) : 'No service is installed.');
}
