import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appAcpClient, putFiles } from '../support/agent.ts';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { CLI, Machine, realServer } from '../support/machine.ts';
import { appClient, editorThrough } from '../support/mcp-clients.ts';
import { call, startModel } from '../support/model.ts';
import { Device } from '../support/peers.ts';

// What thunderbolt is for, from start to end. CI runs this on an installed package with each supported Node.

const command = realServer('everything', 'stdio');

test('a phone is refused, paired, served by a real server over iroh, and cut off when revoked', async () => {
  const [{ machine, address }, phone] = [await startBridge({ command }), new Device()];
  expect(await phone.refusal(address)).toMatch('closed by peer');
  await expect.poll(() => machine.json('iroh', 'pending')).toMatchObject([{ nodeId: phone.id }]);

  expect((await machine.run(['iroh', 'allow', phone.id, '--label', 'phone'])).code).toBe(0);
  const peer = await phone.dial(address);
  expect(await (await appClient(peer)).call('echo', { message: 'hi' })).toBe('Echo: hi');

  expect((await machine.run(['iroh', 'revoke', 'phone'])).code).toBe(0);
  expect((await peer.closed).reason).toMatch('revoked');
  await expect(phone.dial(address).then(appClient)).rejects.toThrow();
});

test.each(TRANSPORTS)('an editor uses a real server through `connect`, over %s', async (transport) => {
  const bridge = await startBridge({ transport, command });
  const editor = await editorThrough(bridge.address, await bridge.allowedMachine());
  expect((await editor.callTool({ name: 'echo', arguments: { message: 'hi' } })).content[0].text).toBe('Echo: hi');
});

test.each(TRANSPORTS)('the app has `acp serve` search a project, over %s', async (transport) => {
  const [machine, model] = [new Machine(), await startModel('anthropic')];
  const cwd = join(machine.folder, 'project');
  putFiles(cwd, { 'notes.txt': 'a needle' });
  const agent = [...CLI, 'acp', 'serve', ...model.flags];
  const peer = await (await startBridge({ machine, transport, protocol: 'acp', command: agent, cwd })).dial();
  const app = await appAcpClient(peer.lines, peer.send);
  model.will({ toolCalls: [call('grep', { pattern: 'needle' })] }, { content: 'Found it.' });
  expect(await app.prompt(await app.newSession(), 'Find it.')).toMatchObject({ text: 'Found it.' });
  expect(model.last().text).toContain('notes.txt');
});
