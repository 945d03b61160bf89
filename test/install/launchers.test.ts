import { expect, test } from 'vitest';
import { HubMachine } from '../support/hub.ts';

// These download their servers from inside the sandbox, which takes working DNS and TLS there.
test.each([
  ['npx', '-y', '@modelcontextprotocol/server-filesystem', '.'],
  ['uvx', 'mcp-server-time'],
])('a sandboxed %s server starts, and starts again from its cache without a network', async (...command) => {
  const machine = new HubMachine();
  for (const name of ['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'HTTPS_PROXY']) {
    if (process.env[name]) machine.env[name] = process.env[name];
  }
  await machine.add('server', [], command);
  const finding = async () => (await machine.run(['doctor', '--online'])).stdout.split('\n').at(-1);
  expect(await finding()).toMatch(/Answers, with \d+ tools/);
  await machine.mustRun([
    'mcp',
    'set',
    'server',
    '--no-network',
    '--env',
    'npm_config_offline=true',
    '--env',
    'UV_OFFLINE=1',
  ]);
  expect(await finding()).toMatch(/Answers, with \d+ tools/);
});
