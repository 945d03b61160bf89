import { expect, test } from 'vitest';
import { Machine } from '../support/machine.ts';
import { startModel } from '../support/model.ts';
import { hasTerminal, inTerminal } from '../support/terminal.ts';

test.runIf(hasTerminal)("the guided set-up hides the key and offers the provider's models", async () => {
  const [machine, model] = [new Machine(), await startModel('openai')];
  await machine.json('config', '--provider', 'openai-compat', '--base-url', model.baseUrl, '-m', 'small');
  const terminal = inTerminal(machine, ['config']);
  for (const [question, keys] of [
    ['Provider', ''],
    ['Base URL', ''],
    ['API key', 'typed-key'],
    ['large', 'lar'],
  ]) {
    await terminal.shows(question);
    terminal.type(`${keys}\r`);
  }
  expect((await terminal.exited).code).toBe(0);
  expect(terminal.raw).not.toContain('typed-key');
  expect(await machine.json('config')).toMatchObject({
    model: 'large',
    baseUrl: model.baseUrl,
    keyFrom: 'config.json',
  });
});
