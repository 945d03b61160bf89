import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { fixture, isRunning, scratchFolder } from '../support/machine.ts';

test.skipIf(process.platform === 'win32')(
  'a command gets end of input, SIGTERM a second later, and two more seconds to save its work',
  async () => {
    const journal = join(scratchFolder(), 'journal');
    const command = fixture('stubborn-server.mjs', journal);
    const peer = await (await startBridge({ transport: 'wss', command, flags: ['--warm', '0'] })).dial();
    const pid = (await peer.call('pid')).result;
    const leftAt = Date.now();
    peer.drop();
    await expect.poll(() => isRunning(pid)).toBe(false);
    const lasted = Date.now() - leftAt;
    const lines = readFileSync(journal, 'utf8').trim().split('\n');
    const notes = lines.map((line) => JSON.parse(line));
    expect(notes.map(({ event }) => event)).toEqual(['end of input', 'SIGTERM']);
    // A busy machine can only make these later, so the lower bounds are close and the upper one is loose.
    expect(notes[1].at - leftAt).toBeGreaterThan(900);
    expect(lasted).toBeGreaterThan(2900);
    expect(lasted).toBeLessThan(10_000);
  },
);
