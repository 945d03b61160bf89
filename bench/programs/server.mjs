// An MCP server that does as little as it can, so that what is timed is the bridge.
import { createInterface } from 'node:readline';

const TOOLS = Array.from({ length: Number(process.argv[2] ?? 1) }, (_, index) => ({
  name: `work${index || ''}`,
  inputSchema: { type: 'object' },
}));
const PROSE = 'A line of a file, with "quotes", a tab\tand an é in it, and then some more words.\n';
const NOTIFICATION = `${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data: 'a few words of a reply' } })}\n`;
const texts = new Map();

function result({ method, params }) {
  if (method === 'tools/list') return JSON.stringify({ tools: TOOLS });
  if (method === 'initialize') {
    const capabilities = { tools: { listChanged: true }, logging: {} };
    return JSON.stringify({
      protocolVersion: params.protocolVersion,
      capabilities,
      serverInfo: { name: 'bench', version: '1' },
    });
  }
  if (method !== 'tools/call') return '{}';
  const { size = 0, notifications = 0 } = params.arguments ?? {};
  if (notifications) process.stdout.write(NOTIFICATION.repeat(notifications));
  if (!texts.has(size)) texts.set(size, JSON.stringify(PROSE.repeat(size / Buffer.byteLength(JSON.stringify(PROSE)))));
  return `{"content":[{"type":"text","text":${texts.get(size)}}]}`;
}

createInterface(process.stdin).on('line', (line) => {
  const message = JSON.parse(line);
  if (message.id !== undefined) {
    process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},"result":${result(message)}}\n`);
  }
});
