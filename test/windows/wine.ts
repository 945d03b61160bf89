import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Where .ci/install-tools puts Node for Windows, unless THUNDERBOLT_TEST_WINDOWS_NODE names another node.exe. */
export const NODE_EXE = process.env.THUNDERBOLT_TEST_WINDOWS_NODE ?? '/var/cache/thunderbolt-ci/node-windows/node.exe';

export const wineEnvironment = (prefix: string) => ({
  PATH: process.env.PATH,
  HOME: prefix,
  LANG: 'C.UTF-8',
  WINEPREFIX: prefix,
  WINEDEBUG: '-all',
  // Wine would offer to download .NET and a browser engine, and add entries to the desktop's menu.
  // It would also prefer its own taskkill to the stand-in.
  WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe=;taskkill.exe=n',
  // Without a title of its own, Node aborts on reading the console's.
  NODE_OPTIONS: '--title=node',
});

/**
 * Makes a fresh Windows installation for one run of the suite. Its server opens every socket, and so cannot be shared
 * with a run in another network namespace.
 */
export function setup({ provide }) {
  if (!existsSync(NODE_EXE)) throw new Error(`${NODE_EXE} is missing. .ci/install-tools installs it, and Wine.`);
  const prefix = mkdtempSync(join(tmpdir(), 'tb-wine-'));
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { env: wineEnvironment(prefix), stdio: 'ignore', timeout: 300_000 });
  const teardown = () => {
    run('wineserver', '--kill');
    run('wineserver', '--wait');
    rmSync(prefix, { recursive: true, force: true });
  };
  // The server would otherwise exit between tests, and boot Windows again for each.
  run('wineserver', '--persistent');
  try {
    run('wine', 'wineboot', '--init');
    run('wine', 'winecfg', '-v', 'win10');
    // preload.cjs makes a Node of this name act as taskkill.
    copyFileSync(NODE_EXE, join(prefix, 'drive_c/windows/system32/taskkill.exe'));
  } catch (error) {
    teardown();
    throw error;
  }
  provide('winePrefix', prefix);
  return teardown;
}
