import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ChatMessage } from '../support/app.ts';
import { isRunning } from '../support/machine.ts';
import { startScripted } from '../support/scripted.ts';

const WORK = 'say One.; wait go; say Two.';
const SKILLS = '## Skills\n- poem: Writes one\n\n### poem\nRhyme.';

test('a question that went to another tab and back is answered by the click that follows', async () => {
  const { chat, anotherTab } = await startScripted();
  chat.answer = () => new Promise(() => {});
  const first = chat.send('ask');
  await expect.poll(() => chat.reply.questions).toHaveLength(1);
  await Object.assign(anotherTab().newChat(), { loadedId: chat.storedId }).show();
  await first;
  chat.answer = () => 'allow_once';
  await chat.send('/catchup');
  expect((await chat.retry()).text).toMatch('[allow_once]');
});

test('a turn that ended into a dead connection is not run again once it is no longer kept', async () => {
  const { app, chat, agent } = await startScripted({ flags: ['--keep', '0.3s'] });
  void chat.send('wait go; say Done.');
  await agent.waits('go');
  const { peer } = app.connection;
  app.reload();
  agent.letPass('go');
  await peer.lines.find((line) => line.includes('end_turn'));
  peer.drop();
  await expect.poll(() => isRunning(agent.prompts()[0].pid)).toBe(false);
  expect((await chat.retry()).text).toMatch(/no longer kept[\s\S]*not run again/);
  expect(agent.ran()).toHaveLength(1);
});

test('after a restart, a retry is known although only the first prompt had the skills', async () => {
  const { app, chat, agent, restart } = await startScripted();
  app.skills = SKILLS;
  void chat.send(WORK);
  await agent.waits('go');
  await restart();
  app.reload();
  expect([(await chat.retry()).text, agent.ran().length]).toEqual([expect.stringMatching('not run again'), 1]);
});

test("a chat that starts with a cut one's words shares nothing with it afterwards", async () => {
  const { app, chat, agent } = await startScripted();
  void chat.send(WORK);
  await chat.shows('One.');
  app.lose('closed');
  agent.letPass('go');
  const twin = app.newChat();
  await twin.send(WORK);
  await twin.send('secret');
  app.reload();
  expect((await chat.send('state')).text).toBe('[plain, prompt 1]');
  expect((await twin.send('state')).text).toMatch(/prompt 3\]$/);
});

test('a catch-up starts at the code block that was cut, and closes one that stays open', async () => {
  const { app, chat, agent } = await startScripted();
  const say = (text: string) => {
    const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } };
    return `raw ${JSON.stringify({ jsonrpc: '2.0', method: 'session/update', params: { sessionId: 'SESSION', update } })}`;
  };
  void chat.send([say('Intro.\n```js\none\n'), 'wait go', say('two\n```\nThen:\n~~~~\nthree')].join(';'));
  await chat.shows('one');
  app.lose('closed');
  agent.letPass('go');
  expect((await chat.send('next')).text).toBe(
    '*While you were away:*\n\n```js\none\ntwo\n```\nThen:\n~~~~\nthree\n~~~~\n\n*That turn finished.*\n\nReply to next.',
  );
});

test('a line of many attachment notes is an ordinary prompt', async () => {
  const { chat } = await startScripted();
  const notes = '[Attachment "a" could not be delivered to this agent]'.repeat(60);
  expect((await chat.send(`first\n\n${notes} and more\n\nlast`)).text).toBe('Reply to last.');
});

test('a tab gets its conversation back after another has taken it and left', async () => {
  const { app, chat, anotherTab, machine } = await startScripted({ flags: ['--keep', '2s'] });
  await chat.send('first');
  app.reload('closed');
  await chat.show();
  const other = anotherTab();
  await Object.assign(other.newChat(), { loadedId: chat.storedId }).show();
  other.lose('closed');
  await expect.poll(async () => (await machine.json('status'))[0].sessions).toHaveLength(1);
  expect((await chat.send('state')).text).toMatch(/\[plain, prompt 2\]$/);
});

test('a missed turn survives a message that never arrived, and the agent gets that message', async () => {
  const { app, chat, agent } = await startScripted();
  void chat.send(WORK);
  await chat.shows('One.');
  app.lose('closed');
  chat.messages.push(new ChatMessage('user', 'lost'));
  agent.letPass('go');
  expect((await chat.send('state')).text).toMatch(/away:\*\n\nTwo\.[\s\S]*prompt 2/);
  expect(agent.ran()[1]).toBe('Conversation so far:\n\nuser: lost\n\nstate');
  app.lose('closed');
  expect((await chat.send('state')).text).toBe('[plain, prompt 3]');
});

test("an agent's own /catchup reaches it while nothing is missed", async () => {
  const { chat } = await startScripted();
  const update = {
    sessionUpdate: 'available_commands_update',
    availableCommands: [{ name: 'catchup', description: '' }],
  };
  await chat.send('first');
  await chat.send(
    `raw ${JSON.stringify({ jsonrpc: '2.0', method: 'session/update', params: { sessionId: 'SESSION', update } })}`,
  );
  expect((await chat.send('/catchup')).text).toBe('Reply to /catchup.');
});

test('the app is shown why a prompt is too large, and does not send it again', async () => {
  const { chat, agent } = await startScripted({ flags: ['--max-message', '8k'] });
  expect(await chat.send('x'.repeat(10_000))).toMatchObject({
    text: expect.stringMatching('over the limit of 8 KiB'),
    error: expect.stringMatching('"isRetryable":false'),
  });
  expect(agent.ran()).toEqual([]);
});

test('a stored conversation that is damaged inside is reported and left out', async () => {
  const scripted = await startScripted();
  await scripted.chat.send('first');
  await scripted.bridge.process.stop();
  const folder = join(scripted.machine.home, 'kept');
  const file = join(
    folder,
    readdirSync(folder, { recursive: true }).find((name) => name.endsWith('.json')),
  );
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), exchanges: [{}] }));
  await scripted.restart();
  await scripted.bridge.process.logged(/is damaged/);
  expect((await scripted.chat.send('state')).text).toBe('[plain, prompt 1]');
});
