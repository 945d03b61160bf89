import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export function stateFolder(): string {
  const chosen = process.env.THUNDERBOLT_HOME?.trim();
  // Service files and editor configs set variables without a shell, so a tilde arrives as typed.
  return chosen ? resolve(chosen.replace(/^~(?=$|\/)/, homedir)) : join(homedir(), '.thunderbolt');
}

export function statePath(...segments: string[]): string {
  return join(stateFolder(), ...segments);
}
