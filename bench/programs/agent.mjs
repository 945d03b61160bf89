// An ACP agent that does as little as it can. A prompt is "<chunks> <milliseconds between them> <tool calls>".
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const send = (message) =>
  new Promise((sent) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`, sent));

async function stream(sessionId, [chunks = 0, pause = 0, calls = 0]) {
  const update = (fields) => send({ method: 'session/update', params: { sessionId, update: fields } });
  for (let index = 0; index < calls; index++) {
    const toolCallId = `call-${index}`;
    await update({ sessionUpdate: 'tool_call', toolCallId, title: `Read file ${index}`, kind: 'read' });
    await update({
      sessionUpdate: 'tool_call_update',
      toolCallId,
      status: 'completed',
      rawOutput: 'line\n'.repeat(200),
    });
  }
  for (let index = 0; index < chunks; index++) {
    const content = { type: 'text', text: `at ${process.hrtime.bigint()} ` };
    await update({ sessionUpdate: 'agent_message_chunk', content });
    if (pause) await sleep(pause);
  }
}

createInterface(process.stdin).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === 'session/prompt') await stream(params.sessionId, params.prompt[0].text.split(' ').map(Number));
  await send({ id, result: { protocolVersion: 1, sessionId: randomUUID(), stopReason: 'end_turn' } });
});
