import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { HubMachine } from '../support/hub.ts';

// A manifest decides what `npm start` or `uv run` executes, although the command line does not name it.
test.each(['package.json', 'pyproject.toml'])("a project's trust ends when %s appears or changes", async (manifest) => {
  const machine = new HubMachine();
  const cwd = join(machine.folder, 'project');
  const run = (...args: string[]) => machine.mustRun(args, { cwd });
  const servers = async () => JSON.parse((await run('mcp', 'list', '--json')).stdout).map(({ name }) => name);
  putFiles(cwd, { '.mcp.json': JSON.stringify({ mcpServers: { own: { command: 'npm', args: ['start'] } } }) });
  for (const content of ['first', 'other']) {
    await run('trust', '--yes');
    putFiles(cwd, { 'README.md': content });
    expect(await servers()).toEqual(['own']);
    putFiles(cwd, { [manifest]: content });
    expect(await servers()).toEqual([]);
  }
});
