import { expect, test } from 'vitest';
import { limits } from '../../src/acp-serve/limits.ts';
import { startAgent } from '../support/agent.ts';
import { call } from '../support/model.ts';

// The app ignores the stop reason, and sends a prompt again without end for as long as its reply shows nothing.

test.each([
  [
    'max_tokens',
    { toolCalls: [call('write', { path: 'a', content: 'Half' })], finishReason: 'length' },
    /output limit/,
  ],
  ['refusal', { content: '', finishReason: 'content_filter' }, /refused/],
])('a turn that ends with %s before it has shown anything says so', async (stopReason, step, remark) => {
  const { model, say } = await startAgent();
  model.will(step);
  expect(await say('Hello')).toMatchObject({ stopReason, calls: [], text: expect.stringMatching(remark) });
});

test('a turn that has used up its requests says so', async () => {
  const { model, say } = await startAgent();
  model.will(...Array(limits.stepsPerTurn).fill({ toolCalls: [call('list', {})] }));
  expect(await say('Hello')).toMatchObject({
    stopReason: 'max_turn_requests',
    text: expect.stringMatching(`${limits.stepsPerTurn} requests`),
  });
});
