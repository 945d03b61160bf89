import { join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { launchd } from './launchd.ts';
import type { ServiceManager } from './manager.ts';
import { systemd } from './systemd.ts';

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
