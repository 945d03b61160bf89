import { resolve } from 'node:path';
import { loadOrCreateSecret, randomSecret } from '../../state/secret-file.ts';

export const HOST = '127.0.0.1';

export async function loadToken(file: string | undefined): Promise<string> {
  if (file === undefined) return randomSecret();
  const remedy = 'A token is 32 or more letters, digits, "-" or "_". Delete the file to get a new one.';
  return loadOrCreateSecret(resolve(file), remedy, /^[\w-]{32,512}$/);
}

export function webSocketUrl(port: number, token?: string): string {
  return `ws://${HOST}:${port}/${token ? `?token=${token}` : ''}`;
}
