import { copyFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { limits } from '../../base/limits.ts';
import { readJson, writeJson } from '../../state/json-file.ts';
import { statePath } from '../../state/paths.ts';
import type { BridgeConfig } from '../config.ts';

// A service's own files in the state folder. Its unit holds none of this: service managers show units to anyone.

export interface ServiceSettings {
  variables: Record<string, string>;
  /** This and the rest are missing for a service whose unit holds the bridge's command line. */
  directory?: string;
  bridge?: BridgeConfig;
  output?: { logLevel: string; json?: boolean | undefined };
}

/** A unit that holds the bridge's command line names its service in this variable. */
const SERVICE_VARIABLE = 'THUNDERBOLT_SERVICE';

const settingsPath = (name: string): string => statePath('services', `${name}.json`);
export const serviceTokenPath = (name: string): string => statePath('services', `${name}.token`);
/** For a service manager that keeps no log itself. */
export const serviceLogPath = (name: string): string => statePath('services', `${name}.log`);
const olderLogPath = (name: string): string => `${serviceLogPath(name)}.1`;

export function readServiceSettings(name: string): ServiceSettings {
  return readJson<ServiceSettings>(settingsPath(name), { variables: {} }, 'Delete it, and install the service again.');
}

export function saveServiceSettings(name: string, settings: ServiceSettings): Promise<void> {
  return writeJson(settingsPath(name), settings);
}

export function deleteServiceFiles(name: string): void {
  for (const pathOf of [settingsPath, serviceTokenPath, serviceLogPath, olderLogPath])
    rmSync(pathOf(name), { force: true });
}

/** For a unit that holds the bridge's command line: loads its variables, and tells whether this process is one. */
export function loadServiceVariables(): boolean {
  const name = process.env[SERVICE_VARIABLE];
  if (!name) return false;
  delete process.env[SERVICE_VARIABLE];
  Object.assign(process.env, readServiceSettings(name).variables);
  return true;
}

/** The service manager holds the log open, so a full one is copied and emptied instead of renamed. */
export function keepServiceLogSmall(name: string): void {
  const path = serviceLogPath(name);
  const check = (): void => {
    try {
      if (statSync(path).size < limits.log.serviceFile) return;
      copyFileSync(path, olderLogPath(name));
      truncateSync(path);
    } catch {
      // There is no such log under systemd, and a full disk is no reason to stop the bridge.
    }
  };
  check();
  setInterval(check, limits.log.serviceFileCheck).unref();
}
