import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { putFiles, startAgent } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { HubMachine } from '../support/hub.ts';
import { FROM_SOURCE } from '../support/installation.ts';
import { Machine, ROOT, Running } from '../support/machine.ts';
import { appClient } from '../support/mcp-clients.ts';

test('every source file, and so every command, loads under tsx', async () => {
  const { folder, env } = new Machine();
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => name.endsWith('.ts'));
  const imports = files.map((name) => `import ${JSON.stringify(pathToFileURL(join(ROOT, 'src', name)))};`);
  putFiles(folder, { 'all.mjs': `${imports.join('\n')}\nconsole.log('loaded');` });
  const result = await new Running([...FROM_SOURCE.slice(0, -1), 'all.mjs'], { cwd: folder, env }).exited;
  expect(result).toEqual({ code: 0, stdout: 'loaded', stderr: '' });
});

test('under tsx, the hub bridge starts itself and serves over iroh', async () => {
  const machine = new HubMachine();
  await machine.addPlain('box');
  machine.cli = FROM_SOURCE;
  const app = await appClient(await (await startBridge({ machine, command: [] })).dial());
  expect(await app.call('shell', { script: 'echo hi' })).toBe('"hi"');
});

test('under tsx, the agent searches', async () => {
  const machine = Object.assign(new Machine(), { cli: FROM_SOURCE });
  const { use, model } = await startAgent({ machine, files: { 'notes.txt': 'a needle' } });
  await use('grep', { pattern: 'needle' });
  expect(model.last().text).toContain('notes.txt');
});
