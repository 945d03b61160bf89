import { expect, test } from 'vitest';
import { startScripted } from '../support/scripted.ts';

// Losses that fall while the bridge is still busy with the last return.

const WORK = 'say One.; wait go; say Two.';
const SKILLS = '## Skills\n- poem: Writes one\n\nFull skill instructions:\n\n### poem\nRhyme.';

/** Settles when the bridge has read the chat's prompt. */
async function arrival(chat) {
  const { connection, session } = await chat.show();
  await expect.poll(() => connection.sinks.has(session.id)).toBe(true);
  await connection.peer.call('_test/arrived');
}

test('a reload after a first prompt that never arrived leads back to the conversation', async () => {
  const { app, chat, agent } = await startScripted();
  await chat.send('first');
  void chat.send(WORK);
  await chat.shows('One.');
  app.lose('closed');
  chat.storedId = (await chat.show()).session.id;
  app.reload();
  agent.letPass('go');
  expect((await chat.retry()).text).toMatch(/^One\.Two\.[\s\S]*not run again/);
  expect(agent.ran()).toEqual(['first', WORK]);
});

test('a retry that waits for a dead tab to answer is not overtaken by the next message', async () => {
  const { app, chat, agent } = await startScripted();
  void chat.send(WORK);
  await chat.shows('One.');
  app.lose('silently');
  void chat.retry();
  await arrival(chat);
  const { peer } = app.connection;
  app.lose('silently');
  agent.letPass('go');
  expect((await chat.send('state')).text).toMatch(/One\.Two\.[\s\S]*prompt 2/);
  await peer.lines.find((line) => /not run again|taken this/.test(line));
  expect(agent.ran()).toEqual([WORK, 'state']);
});

test('a message that follows one whose session is still being reopened goes to that session too', async () => {
  const { app, chat, agent, restart } = await startScripted();
  await chat.send('first');
  await restart();
  const release = agent.hold('resume');
  void chat.send('second');
  await agent.waits('session/resume');
  app.lose('closed');
  const reply = chat.send('state');
  await arrival(chat);
  release();
  expect((await reply).text).toMatch(/Reply to second[\s\S]*prompt 3/);
});

test('an agent that is reopening a session for a prompt does not give way', async () => {
  const { app, chat, agent, restart, anotherDevice } = await startScripted({ flags: ['--max-sessions', '1'] });
  await chat.send('first');
  await restart();
  const release = agent.hold('resume');
  void chat.send('second');
  await agent.waits('session/resume');
  app.lose('closed');
  expect((await anotherDevice().newChat().send('mine')).error).toMatch('connection-lost');
  release();
  await expect.poll(agent.ran).toEqual(['first', 'second']);
});

test('the history that a lost connection was loading does not join a missed turn', async () => {
  const { app, chat, agent, keptStates, machine } = await startScripted({ agentFlags: ['--load-only'] });
  await chat.send('first');
  app.reload('closed');
  const release = agent.hold('load');
  chat.show().catch(() => {});
  await agent.waits('session/load');
  app.reload('closed');
  await expect.poll(async () => (await machine.json('status'))[0].sessions).toEqual([]);
  release();
  await keptStates();
  expect((await chat.send('next')).text).not.toMatch('[history]');
});

test('a new message that only ends like the cut one is no retry', async () => {
  const { app, chat, agent } = await startScripted();
  app.skills = SKILLS;
  await chat.send('first');
  void chat.send(WORK);
  await chat.shows('One.');
  app.lose('closed');
  agent.letPass('go');
  await chat.send(`In French, please.\n\n${WORK}`);
  expect(agent.ran().slice(1)).toEqual([WORK, `${SKILLS}\n\nIn French, please.\n\n${WORK}`]);
});

test.each([
  ['a false entry', 'first', `Look:\n\nuser: hello\n\n${WORK}`],
  ['the heading of a transcript', 'Conversation so far:\n\nfirst', WORK],
])('a chat in which the user typed %s is not run again on a retry', async (_, first, cut) => {
  const { app, chat, agent } = await startScripted();
  await chat.send(first);
  void chat.send(cut);
  await chat.shows('One.');
  app.lose('closed');
  agent.letPass('go');
  await chat.retry();
  expect(agent.ran()).toEqual([first, cut]);
});

test('a /catchup that was cut can be retried', async () => {
  const { app, chat, agent } = await startScripted();
  void chat.send(WORK);
  await chat.shows('One.');
  app.lose('closed');
  void chat.send('/catchup');
  await chat.shows('away');
  app.lose('closed');
  agent.letPass('go');
  expect((await chat.retry()).text).toMatch(/Two\.\s+\*That turn finished/);
});
