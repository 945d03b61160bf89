import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { launchd } from '../../src/daemon/service/launchd.ts';
import { putFiles } from '../support/agent.ts';
import { scratchFolder } from '../support/machine.ts';

/** Like launchd, it keeps a service loaded for a while after `bootout`, and refuses to load it twice. */
const LAUNCHCTL = `#!/bin/sh
cd "$(dirname "$0")"
left=$(cat left)
case $1 in
  print) [ "$left" -gt 0 ] && { [ ! -e leaving ] || echo $((left - 1)) > left; } ;;
  bootout) touch leaving; exit 36 ;;
  bootstrap) [ "$left" = 0 ] && echo "$3" > loaded ;;
esac`;

test.skipIf(process.platform === 'win32')('a replaced service is loaded only once the old one is gone', async () => {
  const folder = scratchFolder();
  putFiles(folder, { launchctl: LAUNCHCTL, left: '3' });
  chmodSync(join(folder, 'launchctl'), 0o755);
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  await launchd.start('mcp', 'new.plist');
  expect(readFileSync(join(folder, 'loaded'), 'utf8')).toBe('new.plist\n');
});
