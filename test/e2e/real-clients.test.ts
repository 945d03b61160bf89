import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { CreateMessageRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, test } from 'vitest';
import { startBridge, TRANSPORTS } from '../support/bridge.ts';
import { fixture, realServer, scratchFolder } from '../support/machine.ts';
import { appClient, editorThrough, sdkClient, transportOver } from '../support/mcp-clients.ts';

describe.each(TRANSPORTS)('real clients over %s', (transport) => {
  test("the SDK's client sees server-everything as it does on stdio, sampling included", async () => {
    const command = realServer('everything', 'stdio');
    const bridge = await startBridge({ transport, command });
    const laptop = await bridge.allowedMachine();
    const remote = await editorThrough(bridge.address, laptop, { sampling: {} });
    const direct = await sdkClient(command, laptop, { sampling: {} });
    expect(await remote.listTools()).toEqual(await direct.listTools());
    expect((await remote.callTool({ name: 'get-sum', arguments: { a: 2, b: 40 } })).content[0].text).toMatch('42');
    remote.setRequestHandler(CreateMessageRequestSchema, () => ({
      model: 'none',
      role: 'assistant',
      content: { type: 'text', text: 'sampled by the client' },
    }));
    const sampled = await remote.callTool({ name: 'trigger-sampling-request', arguments: { prompt: 'hi' } });
    expect(sampled.content[0].text).toMatch('sampled by the client');
  });

  test("the app's client uses server-everything", async () => {
    const app = await appClient(
      await (await startBridge({ transport, command: realServer('everything', 'stdio') })).dial(),
    );
    expect(await app.call('echo', { message: 'żółw 🐢' })).toBe('Echo: żółw 🐢');
  });

  test('both clients share files through server-filesystem', async () => {
    const folder = scratchFolder();
    const [path, content] = [join(folder, 'résumé.md'), 'żółw 東京 🐢\n'.repeat(20_000)];
    const bridge = await startBridge({ transport, command: realServer('filesystem', folder) });
    await (await appClient(await bridge.dial())).call('write_file', { path, content });
    const editor = await editorThrough(bridge.address, await bridge.allowedMachine());
    const read = await editor.callTool({ name: 'read_text_file', arguments: { path } });
    expect([readFileSync(path, 'utf8') === content, read.content[0].text === content]).toEqual([true, true]);
  });

  test('a 2026-07-28 client and server talk without an initialize', async () => {
    const peer = await (await startBridge({ transport, command: fixture('stateless-server.mjs') })).dial();
    const client = new StatelessClient(
      { name: 'new', version: '1' },
      { versionNegotiation: { mode: { pin: '2026-07-28' } } },
    );
    await client.connect(transportOver(peer));
    expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
    expect((await client.callTool({ name: 'greet', arguments: {} })).content[0].text).toBe('hello');
  });
});
