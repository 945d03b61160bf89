import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { limits } from '../../src/base/limits.ts';
import { startChild } from '../../src/child/child.ts';
import { listProcesses } from '../../src/child/process-table.ts';
import { isRunning } from '../support/machine.ts';

// The processes are real. Only what /proc says of them can be changed, since a test cannot choose a pid.
const proc = vi.hoisted(() => ({ scans: 0, isEmpty: false, isUnreadable: false, oldPid: 0 }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return {
    ...fs,
    readdirSync(path, ...rest) {
      if (path !== '/proc') return fs.readdirSync(path, ...rest);
      proc.scans++;
      if (proc.isUnreadable) throw new Error('EMFILE');
      return proc.isEmpty ? [] : fs.readdirSync(path);
    },
    readFileSync(path, ...rest) {
      const content = fs.readFileSync(path, ...rest);
      if (path !== `/proc/${proc.oldPid}/stat`) return content;
      const START_TIME = 21;
      return content.split(' ').with(START_TIME, '1').join(' ');
    },
  };
});

/** Runs a script, which prints the pid of the process that the test is about. */
async function start(script: string) {
  const child = startChild({ command: ['/bin/sh', '-c', script], environment: { PATH: process.env.PATH } });
  await once(child.stdout, 'readable');
  const pid = Number(child.stdout.read());
  onTestFinished(() => void (isRunning(pid) && process.kill(pid, 'SIGKILL')));
  return { child, pid };
}

const IGNORES_SIGTERM = 'trap "" TERM; echo $$; exec sleep 60';

describe.runIf(process.platform === 'linux')('ending a process tree', () => {
  beforeEach(() => void Object.assign(proc, { scans: 0, isEmpty: false, isUnreadable: false, oldPid: 0 }));

  test.each([
    ['the command', 'echo $$; exec sleep 60'],
    ['a descendant in another group', `setsid sh -c 'echo $$; exec sleep 60' & wait`],
  ])('%s is ended though an older process had its pid', async (_, script) => {
    const { child, pid } = await start(script);
    proc.oldPid = pid;
    expect(listProcesses().map((entry) => entry.pid)).not.toContain(pid);
    proc.oldPid = 0;
    await child.stop();
    expect(isRunning(pid)).toBe(false);
  });

  test.each(['isEmpty', 'isUnreadable'])("the command's group is signalled when the table %s", async (fault) => {
    const { child, pid } = await start(`sh -c '${IGNORES_SIGTERM}' & wait`);
    proc[fault] = true;
    await child.stop();
    await expect.poll(() => [child.pid, pid].filter(isRunning), { timeout: 5000 }).toEqual([]);
    expect((await child.exited).description).toBe('was ended by SIGTERM');
  });

  test('waiting for a command that ignores SIGTERM takes a few scans', async () => {
    const { child } = await start(IGNORES_SIGTERM);
    await child.stop();
    expect((await child.exited).description).toBe('was ended by SIGKILL');
    expect(proc.scans).toBeLessThanOrEqual(5);
  });

  test('output that an untraceable orphan holds open ends, but only after a slow reader has it all', async () => {
    const orphan = `(setsid env -i /bin/sh -c 'echo $$; exec /bin/sleep 60' &)`;
    const { child, pid } = await start(`${orphan}; read go; head -c 150000 /dev/zero`);
    child.stdin.end();
    await child.exited;
    await sleep(3 * limits.child.leftovers);
    let received = 0;
    child.stdout.removeAllListeners('readable').on('data', (chunk) => {
      received += chunk.length;
    });
    await expect.poll(() => child.stdout.destroyed).toBe(true);
    expect([received, isRunning(pid)]).toEqual([150_000, true]);
  });

  test('a process that the command starts as it is ended is ended too', async () => {
    const { child } = await start(`trap 'setsid sleep 60 & echo $!; exit' TERM; echo $$; sleep 60 & wait`);
    await child.stop();
    const late = Number(Buffer.concat(await child.stdout.toArray()));
    expect([late > 0, isRunning(late)]).toEqual([true, false]);
  });
});
