import { join } from 'node:path';
import { absolutePath } from '../base/paths.ts';

export function stateFolder(): string {
  const chosen = process.env.THUNDERBOLT_HOME?.trim();
  return chosen ? absolutePath(chosen) : defaultStateFolder();
}

export const defaultStateFolder = (): string => absolutePath('~/.thunderbolt');

export function statePath(...segments: string[]): string {
  return join(stateFolder(), ...segments);
}
