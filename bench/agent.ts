import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rgPath } from '@vscode/ripgrep';
import { type Client, overStdio } from './clients.ts';
import { BUILDS, freshHome, type Program, run, SCRATCH, start } from './machine.ts';
import { awaitSides, compare, mapSides, quantile, type Sampler, timed } from './report.ts';

type Step = (send: (delta: object) => void) => unknown;

export interface Agent {
  client: Client;
  process: Program;
  sessionId: string;
  turn(...steps: Step[]): Promise<unknown>;
}

const script: Step[] = [];

async function answer(response: ServerResponse): Promise<void> {
  const event = (choice: object): void => void response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  await (script.shift() ?? ((send) => send({ content: 'Done.' })))((delta) => event({ delta }));
  event({ delta: {}, finish_reason: 'stop' });
  response.end();
}

const model = createServer((incoming, response) => incoming.resume().on('end', () => answer(response)))
  .listen(0, '127.0.0.1')
  .unref();
const modelUrl = (): string => `http://127.0.0.1:${(model.address() as AddressInfo).port}`;

export const calling =
  (name: string, input: object): Step =>
  (send) =>
    send({ tool_calls: [{ index: 0, id: 'call', function: { name, arguments: JSON.stringify(input) } }] });

export async function startAgent(
  cli: string[],
  workspace: string,
  home = freshHome(),
  resumed?: string,
): Promise<Agent> {
  if (!model.listening) await once(model, 'listening');
  const flags = [
    '--yolo',
    '--provider',
    'openai-compat',
    '--base-url',
    modelUrl(),
    '-m',
    'mock',
    '--context-window',
    '100000000',
  ];
  const process = start([...cli, 'acp', 'serve', ...flags], home, workspace);
  const client = overStdio(process);
  await client.ask('initialize', { protocolVersion: 1 });
  const opened = await client.ask(resumed ? 'session/load' : 'session/new', {
    sessionId: resumed,
    cwd: '.',
    mcpServers: [],
  });
  const sessionId = resumed ?? JSON.parse(`${opened}`).result.sessionId;
  process.stdout.on('data', (chunk: Buffer) => {
    if (chunk.includes('"status":"failed"')) throw new Error(`${chunk}`);
  });
  const turn = (...steps: Step[]): Promise<unknown> => {
    script.push(...steps);
    return client.ask('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go on.' }] });
  };
  return { client, process, sessionId, turn };
}

/** Tokens that say when they were sent, two milliseconds apart. */
const timedTokens: Step = async (send) => {
  for (let count = 0; count < 500; count++) {
    send({ content: `at ${performance.now()} ` });
    await sleep(2);
  }
};

async function tokenDelays(
  listen: (onChunk: (chunk: Buffer) => void) => Promise<unknown>,
): Promise<Record<string, number>> {
  const delays: number[] = [];
  await listen((chunk) =>
    delays.push(...[...`${chunk}`.matchAll(/at ([\d.]+) /g)].map(([, sent]) => performance.now() - Number(sent))),
  );
  return { 'p99 ms': quantile(delays, 0.99), 'median ms': quantile(delays, 0.5) };
}

export async function agent(): Promise<void> {
  const workspace = join(SCRATCH, 'many-files');
  for (let index = 0; index < 50_000; index++) {
    const folder = join(workspace, `${Math.floor(index / 100)}`);
    if (index % 100 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, `${index}.ts`),
      `export const value${index} = ${index};\n`.repeat(30) + (index % 1000 ? '' : '// needle\n'),
    );
  }
  const agents = await awaitSides(mapSides(BUILDS, (cli) => () => startAgent(cli, workspace)));

  const direct: Sampler = () =>
    tokenDelays(async (onChunk) => {
      script.push(timedTokens);
      const [response] = await once(request(modelUrl(), { method: 'POST' }).end(), 'response');
      await once(response.on('data', onChunk), 'end');
    });
  const streaming =
    ({ process, turn }: Agent): Sampler =>
    () =>
      tokenDelays((onChunk) => {
        process.stdout.on('data', onChunk);
        return turn(timedTokens).finally(() => process.stdout.off('data', onChunk));
      });
  await compare("A model's token to its ACP chunk", 3, { 'read directly': direct, ...mapSides(agents, streaming) });

  const alone: Sampler = async () => ({ ms: await timed(() => run([rgPath, '-n', 'needle', '.'], '', workspace)) });
  const searching =
    ({ turn }: Agent): Sampler =>
    async () => ({ ms: await timed(() => turn(calling('grep', { pattern: 'needle' }))) });
  await compare('A whole turn with one grep of 50,000 files', 9, {
    'ripgrep alone': alone,
    ...mapSides(agents, searching),
  });
  await Promise.all(Object.values(agents).map(({ client }) => client.close()));
}
