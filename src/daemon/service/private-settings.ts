import { rmSync } from 'node:fs';
import { readJson, writeJson } from '../../state/json-file.ts';
import { statePath } from '../../state/paths.ts';

// What a service needs but its file must not hold: service managers show those files' contents to anyone who asks.

/** Set in a service's file, to its name. */
export const SERVICE_VARIABLE = 'THUNDERBOLT_SERVICE';

const variablesPath = (name: string): string => statePath('services', `${name}.json`);
export const serviceTokenPath = (name: string): string => statePath('services', `${name}.token`);

export function storedVariables(name: string): Record<string, string> {
  return readJson(variablesPath(name), { variables: {} }, 'Delete it, and install the service again.').variables;
}

export function saveVariables(name: string, variables: Record<string, string>): Promise<void> {
  return writeJson(variablesPath(name), { variables });
}

export function deletePrivateSettings(name: string): void {
  for (const path of [variablesPath(name), serviceTokenPath(name)]) rmSync(path, { force: true });
}

/** Adds the service's private variables to the environment, and tells whether this process is a service. */
export function enterService(): boolean {
  const name = process.env[SERVICE_VARIABLE];
  if (!name) return false;
  delete process.env[SERVICE_VARIABLE];
  Object.assign(process.env, storedVariables(name));
  return true;
}
