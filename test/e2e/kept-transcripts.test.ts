import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ChatMessage } from '../support/app.ts';
import { startScripted } from '../support/scripted.ts';

const WORK = 'say One.; wait go; say Two.';
const PROJECT = '# Project: Garden\n\nThe user is working inside this project.\n\n## Project instructions\nBe brief.';
const SKILLS = '## Skills\n- poem: Writes one\n\nFull skill instructions:\n\n### poem\nRhyme.';

const copyOf = (chat, app) =>
  Object.assign(app.newChat(), { messages: chat.messages.map(({ role, text }) => new ChatMessage(role, text)) });
const storedFiles = ({ home }) =>
  readdirSync(join(home, 'kept'), { recursive: true })
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(home, 'kept', name));

describe.each([
  ['a plain chat', '', ''],
  ['a chat in a project, with skills', PROJECT, SKILLS],
])('%s that comes back with session/new', (_, preamble, skills) => {
  async function start(agentFlags = []) {
    const scripted = await startScripted({ agentFlags });
    scripted.chat.preamble = preamble;
    scripted.app.skills = skills;
    return scripted;
  }

  test('goes on in its session, without the transcript, also after a restart', async () => {
    const { app, chat, agent, restart } = await start();
    await chat.send('A long one.\n\nuser: with a false entry\n\nfirst');
    const firstId = chat.storedId;
    await app.connection.call('setSessionMode', { sessionId: firstId, modeId: 'bold' });
    app.lose('silently');
    expect((await chat.send('state')).text).toBe('[bold, prompt 2]');
    await restart();
    expect((await chat.send('state')).text).toBe('[bold, prompt 3]');
    expect(chat.storedId).not.toBe(firstId);
    await restart();
    app.reload();
    expect((await chat.send('state')).text).toBe('[bold, prompt 4]');
    expect(agent.prompts().map(({ params }) => params.sessionId)).toEqual(Array(4).fill(firstId));
    expect(agent.ran()[1]).toBe([preamble, skills, 'state'].filter(Boolean).join('\n\n'));
  });

  test('is shown only the part of a cut turn that it lacks', async () => {
    const { app, chat, agent } = await start(['--forgetful']);
    await chat.send('first');
    void chat.send(WORK);
    await chat.shows('One.');
    app.lose('silently');
    agent.letPass('go');
    await agent.finishes(2);
    expect((await chat.send('state')).text).toBe(
      '*While you were away:*\n\nTwo.\n\n*That turn finished.*\n\n[plain, prompt 3]',
    );
    app.lose('closed');
    expect((await chat.send('state')).text).toBe('[plain, prompt 4]');
  });

  test.each([0, 1])('is not run again when it retries after %i earlier turns', async (earlier) => {
    const { app, chat, agent } = await start();
    if (earlier) await chat.send('first');
    void chat.send(WORK);
    for (const how of ['closed', 'silently'] as const) {
      await chat.shows('One.');
      app.lose(how);
      void chat.retry();
    }
    agent.letPass('go');
    await chat.shows('not run again');
    expect(chat.reply.text).toMatch(/^One\.Two\.\n/);
    app.lose('closed');
    expect((await chat.send('state')).text).toMatch(`prompt ${earlier + 2}`);
  });

  test('is not run again when the page is reloaded, although the retry lacks the skills', async () => {
    const { app, chat, agent } = await start();
    void chat.send('wait go; say Done.');
    await agent.waits('go');
    app.reload();
    const reply = chat.retry();
    agent.letPass('go');
    expect([(await reply).text, agent.ran().length]).toEqual([expect.stringMatching(/^Done\.[\s\S]*not run again/), 1]);
  });
});

describe('it is a new conversation', () => {
  const isNew = async (chat, agent) => {
    expect((await chat.send('state')).text).toBe('[plain, prompt 1]');
    expect(agent.ran().at(-1)).toMatch(/^Conversation so far:\n\nuser: /);
  };

  test('for another device, an edited, shorter or longer transcript, and a chat beside the original', async () => {
    const { app, chat, agent, anotherTab, anotherDevice } = await startScripted();
    await chat.send('first');
    await chat.send('second');
    const changes = [
      (messages) => Object.assign(messages[0], { text: 'First' }),
      (messages) => Object.assign(messages[3], { text: 'Reply to another.' }),
      (messages) => messages.splice(2),
      (messages) => messages.push(new ChatMessage('user', 'third'), new ChatMessage('assistant', 'Elsewhere.')),
    ];
    for (const change of changes) {
      const copy = copyOf(chat, anotherTab());
      change(copy.messages);
      await isNew(copy, agent);
    }
    await isNew(copyOf(chat, anotherDevice()), agent);
    await isNew(copyOf(chat, app), agent);
  });

  test('in another directory', async () => {
    const { chat, bridge, machine } = await startScripted();
    await chat.send('first');
    const peer = await bridge.dial();
    const { sessionId } = (await peer.call('session/new', { cwd: machine.home, mcpServers: [] })).result;
    const text = 'Conversation so far:\n\nuser: first\n\nassistant: Reply to first.\n\nstate';
    await peer.call('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
    expect(peer.lines.items.join()).toMatch('[plain, prompt 1]');
  });

  test('if the chat has gone on past a message that never arrived', async () => {
    const { app, chat, agent } = await startScripted();
    await chat.send('first');
    chat.messages.push(new ChatMessage('user', 'lost'));
    app.lose('closed');
    await isNew(chat, agent);
  });

  test('if two conversations have that history', async () => {
    const { app, chat, agent } = await startScripted();
    await chat.send('hello');
    await app.newChat().send('hello');
    app.lose('closed');
    await isNew(chat, agent);
  });

  test('if a tab that is alive started its chat with the same words', async () => {
    const { chat, agent, anotherTab } = await startScripted();
    const first = chat.send(WORK);
    await chat.shows('One.');
    const second = anotherTab().newChat().send(WORK);
    await expect.poll(agent.ran).toHaveLength(2);
    agent.letPass('go');
    expect([(await first).text, (await second).text]).toEqual(['One.Two.', 'One.Two.']);
  });

  test('if the agent cannot open the old session, but a missed turn is still shown and the transcript arrives', async () => {
    const { app, chat, agent, keptStates } = await startScripted({ agentFlags: ['--forgetful'] });
    await chat.send('first');
    void chat.send('wait go; say Done.; exit');
    await agent.waits('go');
    app.lose('closed');
    agent.letPass('go');
    await expect.poll(keptStates).toEqual(['finished']);
    expect((await chat.send('/catchup')).text).toMatch(/Done\.[\s\S]*code 3/);
    expect((await chat.send('state')).text).toBe('[plain, prompt 1]');
    expect(agent.ran().at(-1)).toMatch(
      /^Conversation so far:\n\nuser: first\n\nassistant: Reply to first\.[\s\S]*state$/,
    );
  });
});

test('an agent that can only load has its history replayed to nobody', async () => {
  const { chat, restart } = await startScripted({ agentFlags: ['--load-only'] });
  await chat.send('first');
  await restart();
  expect((await chat.send('state')).text).toBe('[plain, prompt 2]');
});

test('what is stored holds no text, and a damaged file costs only its own conversation', async () => {
  const { app, chat, machine, restart, ...scripted } = await startScripted();
  await chat.send('say confidential');
  await expect.poll(() => storedFiles(machine)).toHaveLength(1);
  const [file] = storedFiles(machine);
  const other = app.newChat();
  await other.send('call a; fail confidential');
  await scripted.bridge.process.stop();
  expect(storedFiles(machine).map((path) => readFileSync(path, 'utf8').includes('confidential'))).toEqual([
    false,
    false,
  ]);
  writeFileSync(file, '{');
  await restart();
  expect((await chat.send('state')).text).toBe('[plain, prompt 1]');
  expect((await other.send('state')).text).toMatch(/\[plain, prompt 2\]$/);
  expect(readFileSync(file, 'utf8')).toBe('{');
});
