import { expect, test } from 'vitest';
import { App, type Chat } from './app.ts';
import { startBridge } from './bridge.ts';
import type { AgentUnderTest } from './kept-agents.ts';

export const EARLIER = 'call a; done a; say Earlier.';
export const WORK = 'say One.; call b; done b; wait go; ask notes; say Two.';
const SILENT_WORK = `wait start; ${WORK}`;
export const NEXT = 'say Next.';
const LAST = 'say Last.';

export const allowOnce = ({ options }) => options.find(({ kind }) => kind === 'allow_once').optionId;

/** The words of the scripts and the bridge's remarks in a reply, without what one agent adds and another does not. */
export const gist = ({ text }) =>
  text.match(/(?:Earlier|One|Two|Next|Last)\.|While you were away|That turn \w+|not run again/g)?.join(' ');

/** A bridge for the agent, and a new chat in the app. */
export async function startChat(agent: AgentUnderTest) {
  const { command, cwd, env } = agent;
  const start = (more = {}) => startBridge({ protocol: 'acp', command, env, ...(cwd && { cwd }), ...more });
  let bridge = await start();
  const { machine, device } = bridge;
  const app = new App(() => device.dial(bridge.address, 'acp'));
  const chat = Object.assign(app.newChat(), { answer: allowOnce });
  return {
    app,
    chat,
    keptStates: async () => (await machine.json('status'))[0].keptTurns.map(({ state }) => state),
    async restart() {
      await bridge.process.stop();
      app.lose('closed');
      bridge = await start({ machine });
    },
  };
}

/** Loses the connection during `work`, and waits until the agent has asked its question into the void. */
async function loseDuring(work: string, chat: Chat, agent: AgentUnderTest) {
  const isSilent = work === SILENT_WORK;
  void chat.send(work);
  await (isSilent ? agent.waits('start') : Promise.all([agent.waits('go'), chat.shows('One.')]));
  const { peer } = chat.app.connection;
  chat.app.lose('silently');
  agent.letPass('start');
  agent.letPass('go');
  await peer.lines.find((line) => line.includes('session/request_permission'));
}

/** One test for each way in which the app comes back to a turn. */
export function testComingBack(startAgent: () => Promise<AgentUnderTest>) {
  async function start(earlier: string[]) {
    const agent = await startAgent();
    const started = await startChat(agent);
    const { chat } = started;
    for (const prompt of earlier) expect(gist(await chat.send(prompt))).toBe('Earlier.');

    /** Comes back with a new message or a retry, allows the change, and checks that all ran once in one conversation. */
    async function comeBack(work: string, message: string | undefined) {
      const wasDoneWhenAsked = [];
      chat.answer = (question) => {
        wasDoneWhenAsked.push(agent.hasDone('notes'));
        return allowOnce(question);
      };
      const reply = await (message ? chat.send(message) : chat.retry());
      expect(reply).toMatchObject({ stopReason: 'end_turn', error: undefined });
      expect([wasDoneWhenAsked, agent.hasDone('notes')]).toEqual([[false], true]);
      expect([...reply.calls.values()].map(({ status }) => status)).toContain('completed');

      expect(gist(await chat.send(LAST))).toBe('Last.');
      const prompts = [...earlier, work, ...(message === NEXT ? [NEXT] : []), LAST];
      expect(agent.ran()).toEqual(prompts);
      agent.expectHistory(prompts);
      return gist(reply);
    }
    return { ...started, agent, comeBack };
  }

  test.each([
    ['a new message', NEXT, 'While you were away One. Two. That turn finished Next.'],
    ['a retry', undefined, 'One. Two. not run again'],
  ])('a chat that the page loaded resumes with %s', async (_, message, shown) => {
    const { app, chat, agent, comeBack } = await start([EARLIER]);
    const id = chat.storedId;
    app.reload();
    // Otherwise the earlier turn, for which the bridge has no receipt yet, would be shown again too.
    await chat.send('/catchup');
    await loseDuring(WORK, chat, agent);
    expect(await comeBack(WORK, message)).toBe(shown);
    expect(chat.storedId).toBe(id);
  });

  test.each([
    ['a new message', [EARLIER], WORK, NEXT, 'While you were away Two. That turn finished Next.'],
    [
      'a new message, having shown nothing',
      [EARLIER],
      SILENT_WORK,
      NEXT,
      'While you were away One. Two. That turn finished Next.',
    ],
    ['a retry', [EARLIER], WORK, undefined, 'One. Two. not run again'],
    ['a retry of its first turn', [], WORK, undefined, 'One. Two. not run again'],
  ])('a chat begun since the page loaded opens a new session with %s', async (_, earlier, work, message, shown) => {
    const { chat, agent, comeBack } = await start(earlier);
    await loseDuring(work, chat, agent);
    const id = chat.storedId;
    expect(await comeBack(work, message)).toBe(shown);
    expect(chat.storedId).not.toBe(id);
  });

  test('a page that is reloaded during a turn sends nothing, and the question waits for its next message', async () => {
    const { app, chat, agent, comeBack, keptStates } = await start([EARLIER]);
    void chat.send(WORK);
    await Promise.all([agent.waits('go'), chat.shows('One.')]);
    app.reload();
    await chat.show();
    agent.letPass('go');
    await expect.poll(keptStates).toEqual(['waiting']);
    expect(await comeBack(WORK, '/catchup')).toBe('While you were away One. Two. That turn finished');
  });

  test('a page that is reloaded before anything was shown sends the message again, and follows the turn', async () => {
    const { app, chat, agent, comeBack } = await start([EARLIER]);
    void chat.send(SILENT_WORK);
    await agent.waits('start');
    app.reload();
    await chat.show();
    const shown = comeBack(SILENT_WORK, undefined);
    agent.letPass('start');
    await chat.shows('One.');
    agent.letPass('go');
    expect(await shown).toBe('One. Two. not run again');
  });

  test('after a restart of the bridge, a transcript leads to the old session, and so does the new id', async () => {
    const { app, chat, agent, restart } = await start([EARLIER]);
    const id = chat.storedId;
    await restart();
    expect(gist(await chat.send(NEXT))).toBe('Next.');
    await restart();
    app.reload();
    expect(gist(await chat.send(LAST))).toBe('Last.');
    expect(chat.storedId).not.toBe(id);
    expect(chat.storedId).toBe(chat.loadedId);
    agent.expectHistory([EARLIER, NEXT, LAST]);
  });
}
