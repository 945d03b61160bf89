import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toBase32 } from '../../src/tickets/node-id.ts';
import { putFiles } from '../support/agent.ts';
import { allow } from '../support/bridge.ts';
import { Machine } from '../support/machine.ts';
import { Device } from '../support/peers.ts';

const newId = () => new Device().id;
const listed = async (machine: Machine) => (await machine.json('iroh', 'list')).map(({ nodeId }) => nodeId);

test('allow, list and revoke by label, prefix and either spelling', async () => {
  const machine = new Machine();
  const [a, b, c] = [newId(), newId(), newId()];
  await machine.json('iroh', 'allow', toBase32(a).toUpperCase(), '--label', 'Téléphone #2 only=x');
  await machine.json('iroh', 'allow', `"${b.slice(0, 30)}`, `${b.slice(30)}"`, '--only', 'docs,MCP', '--expires', '2h');
  await machine.json('iroh', 'allow', c);
  expect(await machine.json('iroh', 'list')).toEqual([
    { nodeId: a, label: 'Téléphone #2 only=x', only: null, expires: null, expired: false },
    { nodeId: b, label: null, only: ['docs', 'mcp'], expires: expect.any(String), expired: false },
    { nodeId: c, label: null, only: null, expires: null, expired: false },
  ]);
  expect(statSync(join(machine.home, 'iroh/allowlist')).mode & 0o777).toBe(0o600);
  await machine.json('iroh', 'revoke', 'téléphone #2 only=x'.normalize('NFD'));
  await machine.json('iroh', 'revoke', toBase32(b).slice(0, 9));
  expect(await listed(machine)).toEqual([c]);
});

test('a restriction is lifted only by naming it', async () => {
  const [machine, id] = [new Machine(), newId()];
  allow(machine, `${id} only=docs expires=2020-01-01`);
  const grant = (...flags: string[]) => machine.json('iroh', 'allow', id, ...flags);
  expect(await grant('--label', 'guest')).toMatchObject({ label: 'guest', only: ['docs'], expired: true });
  expect(await grant('--expires', '2h')).toMatchObject({ label: 'guest', only: ['docs'], expired: false });
  expect(await grant('--only', 'docs')).toMatchObject({ expires: expect.any(String) });
  await machine.json('iroh', 'revoke', id);
  expect(await grant()).toMatchObject({ only: ['docs'], expires: null });
  expect(await grant('--all')).toMatchObject({ label: 'guest', only: null });
});

test('an unclear revoke or a bad id changes nothing', async () => {
  const machine = new Machine();
  const ids = ['abcd0', 'abcd1'].map((start) => start.padEnd(64, '0'));
  for (const id of ids) allow(machine, `${id} twin`);
  for (const [args, message] of [
    [['revoke', 'abcd'], 'matches 2 devices'],
    [['revoke', 'twin'], 'matches 2 devices'],
    [['revoke', ''], 'No device is labelled'],
    [['revoke', 'ffff'], 'No device matches'],
    [['allow', ids[0].slice(1)], 'is not a node id'],
    [['allow', ids[0], '--expires', '2'], 'such as 30m'],
  ]) {
    expect(await machine.run(['iroh', ...args])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  }
  expect(await listed(machine)).toEqual(ids);
});

test('comments and bad lines survive a rewrite, and labels cannot write to the terminal', async () => {
  const machine = new Machine();
  const [a, b] = [newId(), newId()];
  allow(machine, `\ufeff# family\r\n  ${a.toUpperCase()}  old  # kitchen\r\noops\r`);
  await machine.json('iroh', 'allow', a, '--label', 'new');
  await machine.json('iroh', 'allow', b, '--label', `\x1b[2J\n${a}`);
  expect(readFileSync(join(machine.home, 'iroh/allowlist'), 'utf8')).toBe(
    `# family\n${a} new # kitchen\noops\n${b} "\\u001b[2J\\n${a}"\n`,
  );
  const { stdout, stderr } = await machine.run(['iroh', 'list']);
  expect(stdout).not.toContain('\x1b');
  expect(stderr).toMatch('line 3 is skipped');
});

test('concurrent allows and revokes lose nothing', async () => {
  const machine = new Machine();
  const [leaving, coming] = [Array.from({ length: 10 }, newId), Array.from({ length: 10 }, newId)];
  allow(machine, leaving.join('\n'));
  await Promise.all(
    leaving.flatMap((id, index) => [machine.json('iroh', 'revoke', id), machine.json('iroh', 'allow', coming[index])]),
  );
  expect((await listed(machine)).sort()).toEqual(coming.sort());
});

test('a state folder with a very long path works', async () => {
  const machine = new Machine();
  machine.env.THUNDERBOLT_HOME = join(machine.folder, 'deep'.repeat(40));
  const { code, stderr } = await machine.run(['iroh', 'allow', newId()]);
  expect([code, stderr]).toEqual(process.platform === 'linux' ? [0, ''] : [1, expect.stringMatching('too long')]);
});

test('allow takes the label of an allowed, expired or revoked device', async () => {
  const [machine, guest, phone] = [new Machine(), newId(), newId()];
  allow(machine, `${guest} kitchen tablet only=mcp expires=2020-01-01\n${phone} phone`);
  await machine.json('iroh', 'allow', 'Kitchen', 'tablet', '--expires', '2h');
  await machine.json('iroh', 'allow', 'phone', '--only', 'acp');
  await machine.json('iroh', 'revoke', 'phone');
  await machine.json('iroh', 'allow', 'phone');
  expect(await machine.json('iroh', 'list')).toMatchObject([
    { nodeId: guest, label: 'kitchen tablet', only: ['mcp'], expired: false },
    { nodeId: phone, label: 'phone', only: ['acp'] },
  ]);
});

test('a label that is unknown or could mean two devices allows nobody', async () => {
  const [machine, lost, bought, till] = [new Machine(), newId(), newId(), newId()];
  const knock = { nodeId: 'cafe'.padEnd(64, '0'), bridge: 'mcp', at: Date.now() };
  putFiles(machine.home, {
    'iroh/revoked': `${lost} phone\n${till} cafe\n`,
    'iroh/pending.json': JSON.stringify({ version: 1, knocks: [knock] }),
  });
  allow(machine, `${bought} phone`);
  for (const [name, message] of [
    ['phone', `matches 2 devices.*${bought}, ${lost}`],
    ['cafe', `matches 2 devices.*${till}, ${knock.nodeId}`],
    ['phoen', 'No device has it as its label'],
  ]) {
    expect(await machine.run(['iroh', 'allow', name])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  }
  expect(await listed(machine)).toEqual([bought]);
});

test.each(['id', 'pair'])('`iroh %s` makes a key only for a default name, or with --create', async (command) => {
  const machine = new Machine();
  const named = (...words: string[]) => machine.json('iroh', command, '--name', ...words);
  const { nodeId } = await named('docs', '--create');
  expect((await named('docs')).nodeId).toBe(nodeId);
  expect((await named('mcp')).nodeId).toMatch(/^[0-9a-f]{64}$/);
  await expect(named('dcos')).rejects.toThrow(/No iroh bridge named "dcos".*acp, mcp, docs.*--create/);
  expect(existsSync(join(machine.home, 'iroh/identity-dcos'))).toBe(false);
  const { stderr } = await machine.run(['iroh', 'allow', newId(), '--only', 'docs,dcos']);
  expect(stderr).toMatch(/^warning: No iroh bridge named "dcos"[^\n]*$/);
});
