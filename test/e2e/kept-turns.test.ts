import { describe, expect, test } from 'vitest';
import { appAcpClient } from '../support/agent.ts';
import { isRunning } from '../support/machine.ts';
import { request } from '../support/peers.ts';
import { startScripted } from '../support/scripted.ts';

const WORK = 'say One.; call a; wait go; done a; think hmm; say Two.';
const NO_RETRY = /^\{"error":".*","isRetryable":false\}$/;
const never = () => new Promise(() => {});

/** A chat that the page loaded, whose turn was cut at `wait go`. */
async function cut(script = WORK, how: 'closed' | 'silently' = 'closed', setup = {}) {
  const scripted = await startScripted(setup);
  const { app, chat, agent } = scripted;
  void chat.send(script);
  await Promise.all([agent.waits('go'), chat.shows('One.')]);
  app.reload(how);
  if (how === 'closed') await expect.poll(scripted.keptStates).toEqual(['working']);
  return scripted;
}

describe.each(['closed', 'silently'] as const)('after a connection that was lost %s', (how) => {
  test('the turn finishes, and the next reply starts with it', async () => {
    const { chat, agent } = await cut(WORK, how);
    await chat.show();
    agent.letPass('go');
    await agent.finishes();
    const reply = await chat.send('next');
    expect(reply.text).toBe('*While you were away:*\n\nOne.Two.\n\n*That turn finished.*\n\nReply to next.');
    expect(reply).toMatchObject({ thought: 'hmm', stopReason: 'end_turn', error: undefined });
    expect([...reply.calls]).toEqual([['a', { title: 'Run a', status: 'completed' }]]);
    expect((await chat.send('last')).text).toBe('Reply to last.');
    expect(agent.ran()).toEqual([WORK, 'next', 'last']);
    expect(new Set(agent.prompts().map(({ pid }) => pid)).size).toBe(1);
  });

  test('a turn that still runs is followed live, and the new prompt runs after it', async () => {
    const { chat, agent } = await cut(WORK, how);
    const reply = chat.send('next');
    await chat.shows('One.');
    expect(agent.ran()).toEqual([WORK]);
    agent.letPass('go');
    expect((await reply).text).toMatch(/One\.Two\.\s+\*That turn finished.\*\s+Reply to next\.$/);
  });

  test('a question waits for the user, and is asked only inside their next prompt', async () => {
    const { app, chat, agent, keptStates } = await cut('say One.; wait go; both a b', how);
    await chat.show();
    agent.letPass('go');
    await expect.poll(keptStates).toEqual(['waiting']);
    const onScreen = new Set();
    chat.answer = async (question) => {
      expect(onScreen.add(question).size).toBe(1);
      await app.connection.call('setSessionMode', { sessionId: question.sessionId, modeId: 'bold' });
      onScreen.clear();
      return question.toolCall.toolCallId === 'a' ? 'allow_once' : 'reject_once';
    };
    expect((await chat.send('/catchup')).text).toMatch('One.[allow_once][reject_once]');
    expect(agent.ran()).toHaveLength(1);
  });

  test('a question that was on the screen is asked again', async () => {
    const { app, chat } = await startScripted();
    chat.answer = never;
    void chat.send('ask');
    await expect.poll(() => chat.reply.questions).toHaveLength(1);
    app.reload(how);
    chat.answer = () => 'reject_once';
    expect((await chat.send('next')).text).toMatch(/\[reject_once\][\s\S]*Reply to next/);
  });

  test('the same prompt shows that turn whole, and runs only when sent once more', async () => {
    const { chat, agent } = await cut(WORK, how);
    const reply = chat.retry();
    await chat.shows('One.');
    agent.letPass('go');
    expect((await reply).text).toMatch(/^One\.Two\.\n\n\*[^\n]*not run again. Send it once more[^\n]*\*\n\n$/);
    expect(agent.ran()).toEqual([WORK]);
    expect((await chat.retry()).text).toBe('One.Two.');
    expect(agent.ran()).toEqual([WORK, WORK]);
  });

  test('a turn that ended just before is repeated rather than lost', async () => {
    const { app, chat } = await startScripted();
    await chat.send('first');
    app.reload(how);
    expect((await chat.send('next')).text).toMatch(/Reply to first[\s\S]*Reply to next/);
  });
});

test('a turn that the app is known to have is not repeated', async () => {
  const { app, chat } = await startScripted();
  await chat.send('first');
  await app.connection.peer.lines.find((line) => line.includes('_thunderbolt/ping'));
  await app.connection.call('setSessionMode', { sessionId: chat.storedId, modeId: 'bold' });
  await app.connection.call('setSessionMode', { sessionId: chat.storedId, modeId: 'plain' });
  app.reload();
  expect((await chat.send('/catchup')).text).toMatch('missed nothing');
  expect((await chat.send('first')).text).toBe('Reply to first.');
});

test('a prompt that waits behind a missed turn runs although its own connection ends too', async () => {
  const { app, chat, agent, keptStates } = await cut();
  void chat.send('next');
  await chat.shows('One.');
  app.reload('closed');
  await expect.poll(keptStates).toEqual(['working', 'queued']);
  agent.letPass('go');
  await agent.finishes(2);
  expect((await chat.retry()).text).toMatch(/One\.Two\.[\s\S]*Reply to next\.[\s\S]*not run again/);
  expect(agent.ran()).toEqual([WORK, 'next']);
});

test('/catchup joins the menu while there is something to catch up on, and the mode is the present one', async () => {
  const { app, chat, agent } = await startScripted();
  await chat.send('first');
  await app.connection.call('setSessionMode', { sessionId: chat.storedId, modeId: 'bold' });
  expect(app.connection.commands).toEqual(['own']);
  void chat.send(WORK);
  await agent.waits('go');
  app.reload();
  const connection = await app.connect();
  const resumed = await connection.call('resumeSession', { sessionId: chat.storedId, cwd: '.', mcpServers: [] });
  expect(resumed.modes.currentModeId).toBe('bold');
  await expect.poll(() => connection.commands).toEqual(['own', 'catchup']);
});

test("a request for the client's files fails while it is away", async () => {
  const { chat, agent } = await cut('say One.; wait go; read');
  agent.letPass('go');
  await agent.finishes();
  expect((await chat.send('/catchup')).text).toMatch('[No reply: the client is not connected.]');
});

test('Stop ends a missed turn, its question and the prompt behind it', async () => {
  const { chat, agent } = await cut('say One.; wait go; ask; say never');
  agent.letPass('go');
  chat.answer = never;
  const reply = chat.send('next');
  await expect.poll(() => chat.reply.questions).toHaveLength(1);
  await chat.stop();
  expect((await reply).stopReason).toBe('cancelled');
  await agent.finishes();
  expect((await chat.send('/catchup')).text).toMatch(/\[cancelled\]\s+\*That turn was cancelled/);
  expect(agent.ran()).toHaveLength(1);
});

test('session/close ends a missed turn, and its agent with the connection', async () => {
  const { app, chat, agent, keptTurns } = await cut();
  await (await app.connect()).call('closeSession', { sessionId: chat.storedId });
  expect(await keptTurns()).toEqual([]);
  app.lose('closed');
  await expect.poll(() => isRunning(agent.prompts()[0].pid)).toBe(false);
});

test('a long turn keeps its final answer, announces what it still updates, and names the gap', async () => {
  const script = 'say One.; call a; wait go; call b; done b 3000000; words 5000 1000; done a; say The answer.';
  const { chat, agent } = await cut(script);
  agent.letPass('go');
  await agent.finishes();
  const reply = await chat.send('/catchup');
  expect(reply.text).toMatch(/too long to keep whole.*3 updates and \d+ characters[\s\S]* 4999 +The answer\./);
  expect(reply.text.length).toBeLessThan(4.2 * 1024 * 1024);
  expect([reply.error, [...reply.calls]]).toEqual([undefined, [['a', { title: 'Run a', status: 'completed' }]]]);
});

test('session/load during a turn is answered by the bridge, and the turn goes on', async () => {
  const { chat, agent } = await cut(WORK, 'closed', { agentFlags: ['--load-only'] });
  await chat.show();
  agent.letPass('go');
  expect((await chat.send('/catchup')).text).toMatch(/One\.Two\.\s+\*That turn finished/);
  expect(agent.received().filter(({ method }) => method === 'session/load')).toEqual([]);
});

test("another client's clean close is a receipt", async () => {
  const { bridge, machine, keptTurns } = await startScripted({ transport: 'wss' });
  const peer = await bridge.dial();
  const editor = await appAcpClient(peer.lines, peer.send);
  await editor.prompt(await editor.newSession(), 'first');
  peer.socket.close(1000);
  await expect.poll(async () => (await machine.json('status'))[0].sessions).toEqual([]);
  expect(await keptTurns()).toEqual([]);
});

describe('taking over', () => {
  test('another device gets a running turn at once, and the old connection is told', async () => {
    const { chat, agent, anotherDevice } = await startScripted();
    const old = chat.send(WORK);
    await chat.shows('One.');
    const laptop = Object.assign(anotherDevice().newChat(), { loadedId: chat.storedId });
    await laptop.show();
    expect(await old).toMatchObject({
      text: expect.stringMatching('taken this conversation over'),
      error: expect.stringMatching(NO_RETRY),
    });
    agent.letPass('go');
    expect((await laptop.send('/catchup')).text).toMatch('One.Two.');
    expect(await chat.send('mine')).toMatchObject({ text: expect.stringMatching('open on another connection') });
    expect(agent.ran()).toEqual([WORK]);
    expect((await chat.retry()).text).toMatch('Reply to mine.');
  });

  test('a connection that has stopped reading does not hold the turn up once it is replaced', async () => {
    const { app, chat, agent } = await startScripted();
    void chat.send('say One.; wait go; words 3000 2000; say End.');
    await chat.shows('One.');
    app.connection.peer.pause();
    app.reload();
    agent.letPass('go');
    expect((await chat.send('/catchup')).text).toMatch('End.');
  });

  test('two tabs in one agent, with the same request ids, each get their own', async () => {
    const { app, chat, agent, anotherTab } = await startScripted();
    const other = app.newChat();
    await Promise.all([chat.send('first'), other.send('second')]);
    app.lose('closed');
    const chats = [chat, other].map(({ storedId }) => Object.assign(anotherTab().newChat(), { loadedId: storedId }));
    const replies = chats.map((each, index) => each.send(`wait go${index}; say own${index}; ask`));
    await Promise.all([agent.waits('go0'), agent.waits('go1')]);
    for (const index of [1, 0]) {
      agent.letPass(`go${index}`);
      expect((await replies[index]).text).toMatch(new RegExp(`finished.\\*\\s+own${index}\\[allow_once\\]$`));
    }
    expect(new Set(agent.prompts().map(({ pid }) => pid)).size).toBe(1);
  });

  test('an agent that gives the same id in each process mixes nothing up', async () => {
    const { app, chat, anotherTab, restart } = await startScripted({ agentFlags: ['--counting'] });
    const other = anotherTab().newChat();
    await chat.send('first');
    await other.send('state');
    await other.send('state');
    expect(other.storedId).not.toBe(chat.storedId);
    app.reload();
    expect((await chat.send('state')).text).toMatch(/\[plain, prompt 2\]$/);
    await restart();
    const resumed = (await app.connect()).call('resumeSession', { sessionId: chat.storedId, cwd: '.', mcpServers: [] });
    await expect(resumed).rejects.toThrow('gone');
  });
});

describe('failures', () => {
  test.each([
    ['the agent exits', 'say One.; exit', 'exited with code 3'],
    ['the agent fails after a tool call', 'call a; fail no *credit*', String.raw`no \*credit\*`],
  ])('when %s, the app is shown why and does not run the turn again', async (_, script, why) => {
    const { chat } = await startScripted();
    expect(await chat.send(script)).toMatchObject({
      text: expect.stringContaining(why),
      error: expect.stringMatching(NO_RETRY),
    });
  });

  test.each(['1h', '0'])('so it is when the bridge stops, with --keep %s', async (keep) => {
    const { chat, machine } = await startScripted({ flags: ['--keep', keep] });
    const reply = chat.send(WORK);
    await chat.shows('One.');
    await machine.json('stop');
    expect(await reply).toMatchObject({
      text: expect.stringMatching('bridge is stopping'),
      error: expect.stringMatching(NO_RETRY),
    });
  });

  test("an agent's error before any tool call passes as it is, and may be retried", async () => {
    const { chat, agent } = await startScripted();
    expect(await chat.send('fail busy')).toMatchObject({ text: '', error: 'busy' });
    await chat.retry();
    expect(agent.ran()).toHaveLength(2);
  });

  test('but not if that reply has shown a missed turn, which a retry would take off the screen', async () => {
    const { chat, agent } = await cut();
    agent.letPass('go');
    expect(await chat.send('fail busy')).toMatchObject({
      text: expect.stringMatching(/One\.Two\.[\s\S]*busy/),
      error: expect.stringMatching(NO_RETRY),
    });
  });

  test.each([
    ['exit', 'No reply: the command exited with code 3.'],
    ['call a; fail no credit', 'no credit'],
  ])('another client gets a plain error for "%s"', async (script, message) => {
    const peer = await (await startScripted()).bridge.dial();
    const editor = await appAcpClient(peer.lines, peer.send);
    await expect(editor.prompt(await editor.newSession(), script)).rejects.toMatchObject({ message });
    expect(editor.updates.items.filter(({ content }) => content)).toEqual([]);
  });

  test('an agent that exits unattended leaves its output and the reason', async () => {
    const { chat, agent, keptStates } = await cut('say One.; wait go; say Two.; exit');
    agent.letPass('go');
    await expect.poll(keptStates).toEqual(['finished']);
    expect((await chat.send('state')).text).toMatch(/One\.Two\.\s+\*That turn failed.*code 3[\s\S]*prompt 2/);
  });

  test.each([
    ['SIGTERM', 'bridge is stopping'],
    ['SIGKILL', 'cut off when the bridge ended'],
  ] as const)('after %s of the bridge, a retry says what happened instead of running', async (signal, why) => {
    const { chat, agent, restart, isStored } = await cut();
    await isStored();
    await restart(signal);
    expect((await chat.retry()).text).toMatch(new RegExp(`no longer kept[\\s\\S]*${why}[\\s\\S]*not run again`));
    expect(agent.ran()).toEqual([WORK]);
  });
});

describe('limits', () => {
  test('--keep 0 ends the agent with its connection', async () => {
    const { app, chat, agent, keptTurns } = await startScripted({ flags: ['--keep', '0'] });
    void chat.send(WORK);
    await agent.waits('go');
    app.lose('closed');
    await expect.poll(() => isRunning(agent.prompts()[0].pid)).toBe(false);
    expect([await keptTurns(), (await chat.send('next')).text]).toEqual([[], 'Reply to next.']);
    expect(agent.ran()[1]).toMatch('Conversation so far');
  });

  test('--keep counts from the last activity, and the user is told of a turn that it ended', async () => {
    const { app, chat, agent } = await startScripted({ flags: ['--keep', '1.5s'] });
    void chat.send(`say One.; ${'sleep 250; say .; '.repeat(10)}wait never`);
    await chat.shows('One.');
    app.reload('closed');
    await agent.waits('never');
    await expect.poll(() => isRunning(agent.prompts()[0].pid)).toBe(false);
    expect((await chat.send('next')).text).toMatch(/nobody came back[\s\S]*Reply to next/);
  });

  test('a kept agent takes a place: it keeps others out while it works, but never its own client', async () => {
    const { chat, agent, anotherDevice } = await cut(WORK, 'closed', { flags: ['--max-sessions', '1'] });
    const laptop = anotherDevice();
    await laptop.newChat().send('mine');
    expect(await laptop.connection.peer.closed).toEqual({ code: 1, reason: 'too many sessions' });
    agent.letPass('go');
    expect((await chat.send('next')).text).toMatch(/One\.Two\.[\s\S]*Reply to next/);
  });

  test('that holds through many reloads whose connections look open', async () => {
    const { app, chat, agent } = await cut(WORK, 'silently', { flags: ['--max-sessions', '1'] });
    for (let reloads = 0; reloads < 8; reloads++) {
      await chat.show();
      app.reload();
    }
    agent.letPass('go');
    expect((await chat.send('/catchup')).text).toMatch('One.Two.');
  });

  test('an idle agent gives way, and what its user missed is still shown', async () => {
    const { chat, agent, anotherDevice, keptStates } = await cut(WORK, 'closed', { flags: ['--max-sessions', '1'] });
    agent.letPass('go');
    await expect.poll(keptStates).toEqual(['finished']);
    const laptop = anotherDevice();
    expect((await laptop.newChat().send('mine')).text).toBe('Reply to mine.');
    expect(isRunning(agent.prompts()[0].pid)).toBe(false);
    laptop.lose('closed');
    expect((await chat.send('state')).text).toMatch(/One\.Two\.[\s\S]*prompt 2/);
  });

  test('an agent whose turns were all seen gives way before an older one with a missed turn', async () => {
    const { agent, machine, anotherDevice, keptStates } = await cut(WORK, 'closed', { flags: ['--max-sessions', '2'] });
    agent.letPass('go');
    await expect.poll(keptStates).toEqual(['finished']);
    const laptop = anotherDevice();
    const seen = laptop.newChat();
    await seen.send('mine');
    await seen.send('/catchup');
    laptop.lose('closed');
    await expect.poll(async () => (await machine.json('status'))[0].sessions).toEqual([]);
    await laptop.connect();
    expect(agent.prompts().map(({ pid }) => isRunning(pid))).toEqual([true, false]);
  });

  test('the oldest of five connections that join one agent makes way', async () => {
    const { anotherTab } = await cut(WORK, 'closed', { flags: ['--max-sessions', '1'] });
    const guests = [];
    while (guests.length < 5) guests.push(await anotherTab().connect());
    await expect.poll(() => guests.map(({ isGone }) => isGone)).toEqual([true, false, false, false, false]);
  });

  test('four prompts wait behind a missed turn, and a fifth is refused', async () => {
    const { app, chat, agent } = await cut();
    for (const text of ['a', 'b', 'c', 'd']) {
      void chat.send(text);
      await chat.shows('One.');
      app.reload();
    }
    const refused = chat.send('e');
    await expect.poll(() => chat.reply.text).toMatch('Too many messages');
    expect((await refused).error).toMatch(NO_RETRY);
    agent.letPass('go');
    await agent.finishes(5);
    expect(agent.ran()).toEqual([WORK, 'a', 'b', 'c', 'd']);
  });

  test('a spare waits beside a kept agent, and an agent without a session is not kept', async () => {
    const { app, agent } = await cut();
    const started = () => agent.journal().flatMap(({ pid, started }) => (started ? pid : []));
    await expect.poll(started).toHaveLength(2);
    await app.connect();
    app.lose('closed');
    await expect.poll(() => started().slice(0, 2).map(isRunning)).toEqual([true, false]);
  });
});

describe('the owner', () => {
  test('revoking a device kills each agent that it has prompted, whoever holds it now', async () => {
    const { chat, agent, machine, anotherDevice } = await startScripted();
    const [laptop, bystander] = [anotherDevice(), anotherDevice().newChat()];
    await chat.send('first');
    await bystander.send('other');
    void Object.assign(laptop.newChat(), { loadedId: chat.storedId }).send('hang');
    await agent.waits('for ever');
    laptop.lose('closed');
    chat.app.reload();
    const watching = chat.send('/catchup');
    await chat.shows('away');
    await machine.json('iroh', 'revoke', laptop.id);
    // Ending it gently would take over 3 s.
    await expect.poll(() => isRunning(agent.prompts()[0].pid), { timeout: 2500 }).toBe(false);
    expect((await watching).text).toMatch('was revoked');
    expect((await bystander.send('state')).text).toBe('[plain, prompt 2]');
  });

  test('revoking a device that is away ends its agent', async () => {
    const { agent, machine, device, keptTurns } = await cut();
    await machine.json('iroh', 'revoke', device.id);
    await expect.poll(() => isRunning(agent.prompts()[0].pid), { timeout: 2500 }).toBe(false);
    expect(await keptTurns()).toEqual([]);
  });

  test('`stop --turn` ends an agent that ignores it', async () => {
    const { chat, agent, machine, keptTurns } = await cut('say One.; wait go; hang');
    agent.letPass('go');
    await agent.waits('for ever');
    await machine.json('stop', '--turn', (await keptTurns())[0].id);
    await expect.poll(() => isRunning(agent.prompts()[0].pid)).toBe(false);
    expect((await chat.send('/catchup')).text).toMatch(/One\.[\s\S]*stopped on the host/);
  });

  test('status lists a kept turn, `stop --turn` ends it alone, and the audit log has its story', async () => {
    const { app, chat, agent, machine, keptTurns, keptStates } = await startScripted();
    const other = app.newChat();
    void chat.send('say private; wait never');
    await agent.waits('never');
    void other.send('wait go; call a; ask');
    await agent.waits('go');
    app.reload('closed');
    await expect.poll(keptStates).toEqual(['working', 'working']);
    agent.letPass('go');
    await expect
      .poll(async () => (await machine.run(['status'])).stdout)
      .toMatch(/KEPT TURN[\s\S]*waiting for an answer/);
    const { id } = (await keptTurns()).find(({ state }) => state === 'working');
    expect((await machine.run(['stop', '--turn', 'abc'])).stderr).toMatch('no kept turn "abc"');
    expect(await machine.json('stop', '--turn', id)).toEqual({ stoppedTurn: id });
    expect((await keptStates()).sort()).toEqual(['finished', 'waiting']);
    expect((await chat.send('/catchup')).text).toMatch(/private\s+\*That turn was stopped on the host/);
    await machine.json('stop');
    const { stdout } = await machine.run(['log']);
    expect(stdout.match(new RegExp(`(?<=turn ${id}: ).*`, 'g')).slice(0, 3)).toEqual([
      'It is kept without its connection.',
      'That turn was stopped on the host.',
      'It was shown to a client that came back.',
    ]);
    expect([stdout.match(/tool .*"execute"/g).length, stdout.includes('private')]).toEqual([1, false]);
  });
});

test.each(['iroh', 'wss'] as const)(
  'over %s, an undisturbed turn passes byte for byte, and a replay keeps digits',
  async (transport) => {
    const { bridge, agent } = await startScripted({ transport });
    const peer = await bridge.dial();
    const { sessionId } = (await peer.call('session/new', { cwd: '/', mcpServers: [] })).result;
    const update =
      '{"params":{"update":{"n":9007199254740993,"sessionUpdate":"plan"},"sessionId":"SESSION"},"method":"session/update","jsonrpc":"2.0"}';
    const text = JSON.stringify(`raw ${update}`);
    const prompt = `{"id":1.0,"jsonrpc":"2.0", "method":"session/prompt","params":{"n":1e400,"prompt":[{"text":${text}}],"sessionId":"${sessionId}"}}`;
    await peer.send(prompt);
    await peer.lines.find((line) => line.includes('end_turn'));
    const expected = update.replace('SESSION', sessionId);
    expect(peer.lines.items.slice(-2)).toEqual([
      expected,
      '{"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}',
    ]);
    expect(agent.journal().map(({ line }) => line)).toContain(prompt);

    const second = await bridge.dial();
    await second.call('session/resume', { sessionId, cwd: '/' });
    await second.send(request(2, 'session/prompt', { sessionId, prompt: [{ type: 'text', text: '/catchup' }] }));
    expect(await second.lines.find((line) => line.includes('plan'))).toBe(expected);
  },
);
