import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { App } from '../support/app.ts';
import { gist } from '../support/coming-back.ts';
import { scriptedAgent } from '../support/scripted.ts';
import { createNetwork } from './network.ts';

const OUTAGE = 120_000;

const WORK = {
  loaded: 'say One.; wait go; say Two.',
  begun: 'say One.; call a; wait go; done a; say Two.',
  retried: 'say One.; call b; wait go; done b; say Two.',
  asking: 'say One.; wait go; ask; say Two.',
};

// The chats share one outage, because it is what takes the time.
test('turns go on through two minutes without a link, and each chat gets its own, run once', async () => {
  const network = await createNetwork();
  const agent = scriptedAgent();
  const { ticket } = await network.bridge({ protocol: 'acp', command: agent.command });
  const keptStates = async () => (await network.host.json('status'))[0].keptTurns.map(({ state }) => state).sort();
  const app = new App(() => network.app(ticket, 'acp'));
  const chats = Object.values(WORK).map(() => app.newChat());
  const [loaded, begun, retried, asking] = chats;

  const cutReplies = Object.values(WORK).map((work, index) => chats[index].send(work));
  await Promise.all(chats.map((chat) => chat.shows('One.')));
  loaded.loadedId = loaded.storedId;
  expect(await network.sessions()).toMatchObject([{ path: 'relayed' }]);

  network.cutDevice();
  // That stops only what the device sends. What the agent says next must not arrive either.
  network.device.shell("nft 'table ip deaf { chain in { type filter hook input priority 0; drop; }; }'");
  const outage = sleep(OUTAGE);
  agent.letPass('go');
  for (const reply of await Promise.all(cutReplies)) {
    expect(reply).toMatchObject({ text: 'One.', error: '{"kind":"connection-lost"}' });
  }
  await outage;
  expect(await network.sessions()).toEqual([]);
  expect(await keptStates()).toEqual(['finished', 'finished', 'finished', 'waiting']);
  network.device.shell('nft delete table ip deaf');
  network.restoreDevice();

  expect(gist(await loaded.send('say Next.'))).toBe('While you were away One. Two. That turn finished Next.');
  expect(gist(await begun.send('say Last.'))).toBe('While you were away Two. That turn finished Last.');
  expect([...begun.reply.calls]).toEqual([['a', { title: 'Run a', status: 'completed' }]]);
  expect(gist(await retried.retry())).toBe('One. Two. not run again');
  expect([...retried.reply.calls]).toEqual([['b', { title: 'Run b', status: 'completed' }]]);
  expect((await asking.send('/catchup')).text).toMatch('[allow_once]Two.');
  expect(asking.reply.questions).toHaveLength(1);

  expect(agent.ran().sort()).toEqual([...Object.values(WORK), 'say Next.', 'say Last.'].sort());
  expect(new Set(agent.prompts().map(({ pid }) => pid)).size).toBe(1);
  await expect.poll(keptStates).toEqual([]);
});
