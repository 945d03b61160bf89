import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, fixture, Machine } from './machine.ts';
import { sdkClient } from './mcp-clients.ts';
import { has } from './tools.ts';

export const hasSandbox = () => has('bwrap', '--unshare-all', '--ro-bind', '/', '/', 'true');
export const TOOLBOX = fixture('toolbox-server.mjs');

/** A machine with commands for its hub. */
export class HubMachine extends Machine {
  add(name: string, flags: string[] = [], command = TOOLBOX) {
    return this.mustRun(['mcp', 'add', name, ...flags, '--', ...command]);
  }

  /** Adds the toolbox server unconfined, and gives what it has noted so far. */
  async addPlain(name: string, ...flags: string[]) {
    const file = join(this.folder, `${name}.journal`);
    await this.add(name, ['--no-sandbox', '--env', `JOURNAL=${file}`, ...flags]);
    return () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);
  }

  async mustRun(args: string[], options = {}) {
    const result = await this.run(args, options);
    if (result.code !== 0) throw new Error(result.stderr);
    return result;
  }

  async hub({ capabilities = {}, flags = [], cwd = this.folder } = {}) {
    return withShortcuts(
      await sdkClient([...CLI, 'mcp', 'serve', ...flags], { env: this.env, folder: cwd }, capabilities),
    );
  }
}

export function withShortcuts(client) {
  const use = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  };
  return Object.assign(client, {
    use,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    shell: (script: string) => use('shell', { script }),
  });
}
