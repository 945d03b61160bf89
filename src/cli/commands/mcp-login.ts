import { spawn } from 'node:child_process';
import { printable } from '../../base/text.ts';
import { tryFindProgram } from '../../child/command.ts';
import { signIn } from '../../hub/oauth/sign-in.ts';
import { deleteSignIn } from '../../hub/oauth/tokens.ts';
import { findEntry, readRegistry } from '../../hub/registry/registry.ts';
import { revealed } from '../../hub/registry/vault.ts';
import { print } from '../terminal.ts';

function findBrowserOpener(): string | undefined {
  if (process.platform === 'darwin') return tryFindProgram('open');
  return process.env.DISPLAY || process.env.WAYLAND_DISPLAY ? tryFindProgram('xdg-open') : undefined;
}

function showLink({ href }: URL): void {
  print('To sign in, open this in a browser on this machine:', printable(href));
  const opener = findBrowserOpener();
  if (opener && process.stdout.isTTY) {
    spawn(opener, [href], { stdio: 'ignore', detached: true })
      .on('error', () => {})
      .unref();
  }
}

export async function mcpLogin(name: string): Promise<void> {
  const { entry } = await revealed(findEntry(readRegistry(), name));
  await signIn(entry, showLink);
  print(`Signed in to "${printable(entry.name)}".`);
}

export async function mcpLogout(name: string): Promise<void> {
  const entry = findEntry(readRegistry(), name);
  await deleteSignIn(entry.name);
  print(`Signed out of "${printable(entry.name)}".`);
}
