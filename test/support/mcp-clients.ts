import { createMCPClient } from '@ai-sdk/mcp';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { CLI, type Machine } from './machine.ts';
import type { Peer } from './peers.ts';

/** An MCP transport on a raw connection, as the app has. */
export function transportOver(peer: Peer) {
  const transport = {
    onmessage: undefined,
    onclose: undefined,
    async start() {
      void (async () => {
        for (;;) {
          const message = await peer.next();
          transport.onmessage?.(message);
        }
      })().catch(() => transport.onclose?.());
    },
    send: async (message) => void (await peer.send(JSON.stringify(message))),
    close: async () => peer.drop(),
  };
  return transport;
}

/** The app's own MCP client, reduced to listing and calling. */
export async function appClient(peer: Peer) {
  const transport = transportOver(peer);
  const client = await createMCPClient({ transport });
  let tools = await client.tools();
  const relist = async () => {
    tools = await client.tools();
    return Object.keys(tools);
  };
  const call = async (name: string, input = {}) =>
    (await tools[name].execute(input, { toolCallId: 'call', messages: [] })).content[0].text;
  return { names: Object.keys(tools), relist, call };
}

/** The SDK's client on a command's stdio, as an editor has. */
export async function sdkClient([command, ...args]: string[], { env, folder }: Machine, capabilities = {}) {
  const client = new Client({ name: 'editor', version: '1.0.0' }, { capabilities });
  const transport = new StdioClientTransport({ command, args, env, cwd: folder, stderr: 'pipe' });
  onTestFinished(() => client.close());
  const log = { text: '' };
  transport.stderr.on('data', (data) => {
    log.text += data;
  });
  await client.connect(transport);
  return Object.assign(client, { log });
}

export const editorThrough = (address: string, machine: Machine, capabilities = {}) =>
  sdkClient([...CLI, 'mcp', 'connect', address], machine, capabilities);
