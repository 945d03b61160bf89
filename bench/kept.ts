import { join } from 'node:path';
import { type Client, overWebSocket } from './clients.ts';
import { BUILDS, NODE, printed, ROOT, start, stop } from './machine.ts';
import { awaitSides, compare, mapSides, quantile, type Sampler, timed } from './report.ts';

const AGENT = [NODE, join(ROOT, 'bench/programs/agent.mjs')];
const BURST = 20_000;
const MISSED_TURNS = { '200 chunks and 3 tool calls': '200 0 3', '20,000 chunks and 2,000 tool calls': '20000 0 2000' };

interface Side {
  url: string;
  close(): Promise<void>;
}

interface Chat {
  client: Client;
  sessionId: string;
  prompt(text: string): Promise<unknown>;
}

async function startSide(cli: string[], protocol: string): Promise<Side> {
  const bridge = start([...cli, protocol, '--port', '0', '--', ...AGENT]);
  return { url: await printed(bridge, /ws:\/\/\S+/), close: () => stop(bridge) };
}

async function openChat({ url }: Side, resumed?: string): Promise<Chat> {
  const client = await overWebSocket(url);
  await client.ask('initialize', { protocolVersion: 1, clientInfo: { name: 'thunderbolt' } });
  const opened = await client.ask(resumed ? 'session/resume' : 'session/new', { sessionId: resumed, cwd: '.' });
  const sessionId: string = resumed ?? JSON.parse(`${opened}`).result.sessionId;
  return {
    client,
    sessionId,
    prompt: (text) => client.ask('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
  };
}

function chunkDelay({ client, prompt }: Chat): Sampler {
  return async () => {
    const delays: number[] = [];
    client.onMessage = (message) => {
      const now = process.hrtime.bigint();
      const [, sent] = /"at (\d+)/.exec(`${message}`) ?? [];
      if (sent) delays.push(Number(now - BigInt(sent)) / 1e6);
    };
    await prompt('500 2');
    client.onMessage = undefined;
    const burst = await timed(() => prompt(`${BURST}`));
    return {
      'median ms': quantile(delays, 0.5),
      'p99 ms': quantile(delays, 0.99),
      'ms each in a burst': burst / BURST,
    };
  };
}

function catchUp(side: Side, turn: string): Sampler {
  return async () => {
    const away = await openChat(side);
    await away.prompt(turn);
    const { client, prompt } = await openChat(side, away.sessionId);
    let firstAt: number | undefined;
    client.onMessage = (message) => {
      if (message.includes('agent_message_chunk')) firstAt ??= performance.now();
    };
    const [promptedAt, before] = [performance.now(), client.received];
    const all = await timed(() => prompt('/catchup'));
    if (firstAt === undefined || client.received - before < 8) throw new Error('The turn was not shown again.');
    await Promise.all([away.client.close(), client.close()]);
    return { 'ms to the first chunk': firstAt - promptedAt, 'ms to the last': all };
  };
}

/** An MCP bridge passes the same messages unread, so the difference is what keeping turns costs. */
export async function kept(): Promise<void> {
  const plain = await awaitSides(mapSides(BUILDS, (cli) => () => startSide(cli, 'mcp'), ', unread'));
  const keeping = await awaitSides(mapSides(BUILDS, (cli) => () => startSide(cli, 'acp')));
  const sides = { ...plain, ...keeping };
  const chats = await awaitSides(mapSides(sides, (side) => () => openChat(side)));
  await compare("An agent's chunk to the client, WebSocket", 7, mapSides(chats, chunkDelay));
  for (const [title, turn] of Object.entries(MISSED_TURNS)) {
    await compare(
      `Catching up on ${title}`,
      7,
      mapSides(keeping, (side) => catchUp(side, turn)),
    );
  }
  await Promise.all(Object.values(sides).map(({ close }) => close()));
}
