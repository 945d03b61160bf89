import { describe, expect, test } from 'vitest';
import { EARLIER, gist, NEXT, startChat, testComingBack } from '../support/coming-back.ts';
import { acpServe, scripted } from '../support/kept-agents.ts';

describe('the scripted agent', () => testComingBack(scripted));

describe('acp serve', () => {
  testComingBack(acpServe);

  test('has its mode, history and undo in a new session with a transcript, also after a restart', async () => {
    const agent = await acpServe();
    const { app, chat, restart } = await startChat(agent);
    const ids = new Set();
    async function sendInNewSession(text: string) {
      const reply = await chat.send(text);
      expect(ids).not.toContain(chat.storedId);
      ids.add(chat.storedId);
      expect(reply).toMatchObject({ questions: [], error: undefined });
      return reply;
    }
    await sendInNewSession(EARLIER);
    await chat.send('/mode accept-edits');
    const writes = ['ask first; say One.', 'ask second; say Two.'];

    app.lose('silently');
    await sendInNewSession(writes[0]);
    expect(agent.hasDone('first')).toBe(true);
    app.lose('closed');
    expect((await sendInNewSession('/undo')).text).toBe('Undone:\n- `first`');
    expect(agent.hasDone('first')).toBe(false);

    await restart();
    await sendInNewSession(writes[1]);
    expect(agent.hasDone('second')).toBe(true);
    await restart();
    expect((await sendInNewSession('/undo')).text).toBe('Undone:\n- `second`');
    expect(agent.hasDone('second')).toBe(false);
    expect(gist(await chat.send(NEXT))).toBe('Next.');
    agent.expectHistory([EARLIER, ...writes, NEXT]);
  });

  test('remembers an "always" answer while its process is kept, and no longer', async () => {
    const { app, chat, restart } = await startChat(await acpServe());
    chat.answer = () => 'allow_always';
    const questionsAbout = async (name: string) => (await chat.send(`ask ${name}; say One.`)).questions.length;
    expect(await questionsAbout('first')).toBe(1);
    app.lose('closed');
    expect(await questionsAbout('second')).toBe(0);
    await restart();
    expect(await questionsAbout('third')).toBe(1);
  });
});
