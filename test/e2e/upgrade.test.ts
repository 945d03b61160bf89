import { mkdirSync, readFileSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gets } from '../support/account.ts';
import { appAcpClient, putFiles } from '../support/agent.ts';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { HubMachine } from '../support/hub.ts';
import { Installation } from '../support/installation.ts';
import { Machine, ROOT } from '../support/machine.ts';
import { appClient } from '../support/mcp-clients.ts';
import { call, startModel } from '../support/model.ts';
import { Device } from '../support/peers.ts';

function installedOn<M extends Machine>(machine: M) {
  const installation = new Installation();
  machine.cli = installation.cli;
  return { machine, installation };
}

test.each(TRANSPORTS)('a %s bridge serves its first session after its files are removed', async (transport) => {
  const { machine, installation } = installedOn(new Machine());
  const bridge = await startBridge({ machine, transport });
  installation.remove();
  expect((await (await bridge.dial()).call('echo', ['hi'])).result).toEqual(['hi']);
  expect((await bridge.process.stop()).code).toBe(0);
});

test('the new build pairs a device with a bridge that the old one runs', async () => {
  const { machine, installation } = installedOn(new Machine());
  const [bridge, phone] = [await startBridge({ machine }), new Device()];
  installation.remove();
  installation.installAnotherBuild();
  await phone.refusal(bridge.address);
  await expect.poll(() => machine.json('iroh', 'pending')).toMatchObject([{ nodeId: phone.id }]);
  await machine.run(['iroh', 'allow', phone.id]);
  expect(await gets(phone, bridge)).toBe('in');
});

test("the hub's open session outlives the old build, and its next session gets the new one", async () => {
  const { machine, installation } = installedOn(new HubMachine());
  await machine.addPlain('box');
  const bridge = await startBridge({ machine, command: [], flags: ['--warm', '0'] });
  const open = await appClient(await bridge.dial());
  installation.remove();
  expect(await open.call('shell', { script: 'echo open' })).toBe('"open"');
  installation.installAnotherBuild();
  expect(await (await appClient(await bridge.dial())).call('shell', { script: 'echo next' })).toBe('"next"');
});

test('a wrapped agent loads its parts after its files are removed, and searches once they are replaced', async () => {
  const { machine, installation } = installedOn(new Machine());
  const [model, cwd] = [await startModel('anthropic'), join(machine.folder, 'project')];
  putFiles(cwd, { 'notes.txt': 'a needle' });
  const command = [...machine.cli, 'acp', 'serve', ...model.flags];
  const peer = await (await startBridge({ machine, protocol: 'acp', command, cwd })).dial();
  const app = await appAcpClient(peer.lines, peer.send);
  installation.remove();

  const session = await app.newSession();
  const blob = readFileSync(join(ROOT, 'test/fixtures/letter.pdf'), 'base64');
  await app.prompt(session, [{ type: 'resource', resource: { uri: 'file:///letter.pdf', blob } }]);
  expect(model.last().text).toContain('Words from a PDF');

  installation.installAnotherBuild();
  model.will({ toolCalls: [call('grep', { pattern: 'needle' })] });
  await app.prompt(session, 'Find it.');
  expect(model.last().text).toContain('notes.txt');
});

test("the hub's sessions follow Homebrew to a new version's folder", async () => {
  const machine = new HubMachine();
  const [prefix, temporary] = [join(machine.folder, 'brew'), join(machine.folder, 'tmp')];
  for (const folder of [join(prefix, 'opt'), temporary]) mkdirSync(folder, { recursive: true });
  function install(version: string) {
    const installation = new Installation(join(prefix, 'Cellar/thunderbolt', version));
    symlinkSync(installation.folder, join(prefix, 'opt/thunderbolt'));
    return installation;
  }
  const old = install('1.0');
  machine.cli = old.cli;
  await machine.addPlain('box');
  const bridge = await startBridge({ machine, command: [], flags: ['--warm', '0'], env: { TMPDIR: temporary } });
  unlinkSync(join(prefix, 'opt/thunderbolt'));
  install('2.0');
  old.remove();
  expect(await (await appClient(await bridge.dial())).call('shell', { script: 'echo hi' })).toBe('"hi"');
});
