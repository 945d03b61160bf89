import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { calling, startAgent } from './agent.ts';
import { homeWithDevice } from './bridges.ts';
import { DEVICE_ID, overIroh, overStdio } from './clients.ts';
import { homeWithServers } from './hub.ts';
import { BUILDS, freshHome, memory, printed, run, SCRATCH, SERVER, start, stop } from './machine.ts';
import { awaitSides, compare, type Sampler, timed } from './report.ts';

// Each feature on a small input and on one about ten times as large. No ratio should be above that of the sizes.

const CLI = BUILDS.node ?? [];

async function atSizes(title: string, sizes: number[], prepare: (size: number) => Promise<Sampler>): Promise<void> {
  await compare(
    title,
    3,
    await awaitSides(Object.fromEntries(sizes.map((size) => [size.toLocaleString('en'), () => prepare(size)]))),
  );
}

async function withIrohBridge(home: string, sessions: number): Promise<Record<string, number>> {
  const bridge = start([...CLI, 'mcp', '--transport', 'iroh', '--', ...SERVER], home);
  const ticket = await printed(bridge, /endpoint\w+(?=\s)/);
  const ms = await timed(() =>
    Promise.all(Array.from({ length: sessions }, async () => (await overIroh(ticket)).listTools())),
  );
  const figures = { 'dial to tools ms': ms, 'peak MB': memory(bridge, 'VmHWM') };
  await stop(bridge);
  return figures;
}

async function allowlist(size: number): Promise<Sampler> {
  const home = homeWithDevice();
  const lines = Array.from(
    { length: size },
    (_, index) => `${randomBytes(32).toString('hex')} device ${index} only=docs expires=2099-01-01\n`,
  );
  appendFileSync(join(home, 'iroh/allowlist'), lines.join(''));
  const time = (...args: string[]): Promise<number> => timed(() => run([...CLI, 'iroh', ...args], home));
  return async () => ({
    'allow ms': await time('allow', DEVICE_ID),
    'list ms': await time('list'),
    ...(await withIrohBridge(home, 1)),
  });
}

async function conversation(turns: number): Promise<Sampler> {
  const [home, workspace] = [freshHome(), mkdtempSync(join(SCRATCH, 'talk-'))];
  const first = await startAgent(CLI, workspace, home);
  for (let count = 0; count < turns; count++) {
    await first.turn((send) => send({ content: 'A paragraph of an answer. '.repeat(40) }));
  }
  await first.client.close();
  return async () => {
    const started = performance.now();
    const agent = await startAgent(CLI, workspace, home, first.sessionId);
    const figures = {
      'launch and replay ms': performance.now() - started,
      'next turn ms': await timed(agent.turn),
      'peak MB': memory(agent.process, 'VmHWM'),
    };
    await agent.client.close();
    return figures;
  };
}

async function largeFile(megabytes: number): Promise<Sampler> {
  const workspace = mkdtempSync(join(SCRATCH, 'large-'));
  const half = 'One of very many lines of a generated file, all of them alike.\r\n'.repeat((megabytes * 1e6) / 128);
  return async () => {
    writeFileSync(join(workspace, 'large.txt'), `${half}MARK\r\n${half}`);
    const { client, process, turn } = await startAgent(CLI, workspace);
    await turn();
    const read = await timed(() => turn(calling('read', { path: 'large.txt', offset: 10_000 })));
    const edit = await timed(() =>
      turn(calling('edit', { path: 'large.txt', old_text: 'MARK', new_text: 'two\nlines' })),
    );
    const figures = { 'read ms': read, 'edit ms': edit, 'peak MB': memory(process, 'VmHWM') };
    await client.close();
    return figures;
  };
}

async function manyServers(count: number): Promise<Sampler> {
  const home = homeWithServers(count, [...SERVER, '40']);
  return async () => {
    const process = start([...CLI, 'mcp', 'serve'], home);
    const client = overStdio(process);
    const started = performance.now();
    const tools = await client.listTools();
    const figures = {
      'first list ms': performance.now() - started,
      'next list ms': await timed(() => client.ask('tools/list')),
      tools,
      'peak MB': memory(process, 'VmHWM'),
    };
    await client.close();
    return figures;
  };
}

async function auditLog(entries: number): Promise<Sampler> {
  const home = freshHome();
  const entry = {
    time: new Date(),
    bridge: 'mcp',
    event: 'tool',
    session: 1,
    nodeId: DEVICE_ID,
    label: 'phone',
    tool: 'read_file',
  };
  mkdirSync(join(home, 'audit'), { recursive: true });
  writeFileSync(join(home, 'audit/audit.jsonl'), `${JSON.stringify(entry)}\n`.repeat(entries));
  return async () => ({ 'log ms': await timed(() => run([...CLI, 'log'], home)) });
}

export async function scale(): Promise<void> {
  await atSizes('Allowlist entries', [1000, 10_000], allowlist);
  await atSizes('Sessions at once', [3, 32], async (sessions) => () => withIrohBridge(homeWithDevice(), sessions));
  await atSizes('Turns of a stored conversation', [100, 1000], conversation);
  await atSizes('Megabytes in a file', [2, 20], largeFile);
  await atSizes('Servers of 40 tools each', [5, 50], manyServers);
  await atSizes('Entries in the audit log', [10_000, 100_000], auditLog);
}
