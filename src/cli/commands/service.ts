import { existsSync, readdirSync, rmSync } from 'node:fs';
import { errorMessage, UserError } from '../../base/errors.ts';
import { runningBridges } from '../../daemon/control.ts';
import { findManager, serviceFile } from '../../daemon/service/find-manager.ts';
import type { ServiceManager } from '../../daemon/service/manager.ts';
import { deleteServiceFiles } from '../../daemon/service/settings.ts';
import { note, print, printJson, table } from '../terminal.ts';

function findService(name: string): { manager: ServiceManager; file: string } {
  const manager = findManager();
  const file = serviceFile(manager, name);
  if (existsSync(file)) return { manager, file };
  throw new UserError(`There is no service "${name}".`, '`thunderbolt service list` shows them.');
}

export async function serviceRestart(name: string): Promise<void> {
  const { manager, file } = findService(name);
  await manager.restart(name, file);
  print(`Restarted the service "${name}".`);
}

export async function serviceUninstall(name: string): Promise<void> {
  const { manager, file } = findService(name);
  await manager.stop(name).catch((error) => note(`warning: It may still be running. ${errorMessage(error)}`));
  rmSync(file);
  deleteServiceFiles(name);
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
