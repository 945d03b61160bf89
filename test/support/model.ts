import { text } from 'node:stream/consumers';
import { LLMock } from '@copilotkit/aimock';
import { onTestFinished } from 'vitest';
import { sendJson, serve } from './http.ts';
import { Inbox } from './inbox.ts';

export const WIRE_PROTOCOLS = ['anthropic', 'openai', 'google', 'deepseek'];

export const call = (name: string, input: unknown) => ({ name, arguments: JSON.stringify(input) });

/** One scripted answer. `until` stops the stream after the event that contains it: by ending, or with `hang`, by silence. */
export interface Step {
  content?: string;
  reasoning?: string;
  toolCalls?: ReturnType<typeof call>[];
  finishReason?: string;
  until?: string;
  hang?: boolean;
  status?: number;
  error?: string;
  headers?: Record<string, string>;
}

/**
 * A model provider on loopback. It records requests as sent, and aimock writes its answers in their wire protocol.
 * `improvise` answers a request for which no step is scripted.
 */
export async function startModel(
  provider: string,
  improvise = (_body): Step | Promise<Step> => ({ content: 'Done.' }),
) {
  const script: Step[] = [];
  const requests = new Inbox<{ url: string; headers: object; text: string; body; at: number }>();
  const renderer = new LLMock({ port: 0, chunkSize: 12, logLevel: 'silent' });
  const pending = new Map();
  renderer.on({ predicate: () => true }, () => pending.get('step'));
  await renderer.start();
  onTestFinished(() => renderer.stop());
  let rendering = Promise.resolve('');

  function render(url: string, body: string, { content, reasoning, toolCalls, finishReason }: Step) {
    rendering = rendering.then(async () => {
      const gemini = provider === 'google' && toolCalls ? 'stop' : undefined;
      const step = { content, reasoning, toolCalls, finishReason: finishReason ?? gemini };
      pending.set('step', JSON.parse(JSON.stringify(step)));
      return (
        await fetch(renderer.url + url, { method: 'POST', body, headers: { 'content-type': 'application/json' } })
      ).text();
    });
    return rendering;
  }

  const { url } = await serve(async (request, response) => {
    if (request.method === 'GET') return sendJson(response, 200, { data: [{ id: 'small' }, { id: 'large' }] });
    const body = await text(request);
    requests.push({ url: request.url, headers: request.headers, text: body, body: JSON.parse(body), at: Date.now() });
    const step = script.shift() ?? (await improvise(JSON.parse(body)));
    if (step.status) {
      return sendJson(response, step.status, { error: { type: 'error', message: step.error ?? 'no' } }, step.headers);
    }
    const rendered = await render(request.url, body, step);
    // aimock leaves out the reason that the Responses API gives for an incomplete reply.
    const reason = '$&,"incomplete_details":{"reason":"max_output_tokens"}';
    const events = rendered.replaceAll('"status":"incomplete"', reason).split(/(?<=\n\n)/);
    const last = step.until ? events.findIndex((event) => event.includes(step.until)) + 1 : events.length;
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(events.slice(0, last).join(''));
    if (!step.hang) response.end();
  });
  const baseUrl = `${url}/${provider === 'google' ? 'v1beta' : 'v1'}`;
  return {
    baseUrl,
    requests,
    flags: ['--provider', provider, '--base-url', baseUrl, '--api-key', 'test-key-123'],
    will: (...steps: Step[]) => void script.push(...steps),
    last: () => requests.items.at(-1),
  };
}
