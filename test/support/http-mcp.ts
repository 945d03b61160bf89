import { randomUUID } from 'node:crypto';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';

/** The SDK's server as a request handler: streamable HTTP at /mcp, and legacy SSE at /sse. */
export function httpMcp() {
  const sessions = new Map();
  const calls: string[] = [];
  function createServer() {
    const server = new McpServer({ name: 'remote', version: '1.0.0' });
    server.registerTool('headers', {}, ({ requestInfo }) => {
      calls.push('headers');
      return { content: [{ type: 'text', text: JSON.stringify(requestInfo.headers) }] };
    });
    server.registerTool('stall', {}, () => new Promise(() => calls.push('stall')));
    return server;
  }
  async function handle(request, response) {
    const { pathname, searchParams } = new URL(request.url, 'http://host');
    if (pathname === '/sse') {
      const transport = new SSEServerTransport('/messages', response);
      sessions.set(transport.sessionId, transport);
      return createServer().connect(transport);
    }
    const id = request.headers['mcp-session-id'] ?? searchParams.get('sessionId');
    if (id ? !sessions.has(id) : pathname !== '/mcp') return response.writeHead(404).end();
    if (pathname === '/messages') return sessions.get(id).handlePostMessage(request, response);
    if (id) return sessions.get(id).handleRequest(request, response);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (created) => void sessions.set(created, transport),
    });
    await createServer().connect(transport);
    return transport.handleRequest(request, response);
  }
  return { handle, sessions, calls };
}
