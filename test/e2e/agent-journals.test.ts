import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgent } from '../support/agent.ts';
import { fixture, type Machine } from '../support/machine.ts';

const LIKE_WINDOWS = { NODE_OPTIONS: `--require "${fixture('no-truncate-on-append.cjs')[1]}"` };

function conversationFile({ home }: Machine, sessionId: string) {
  const [workspace] = readdirSync(join(home, 'conversations'));
  return join(home, 'conversations', workspace, `${sessionId}.jsonl`);
}

/** Copies the state folder now, and gives a function that puts the copy in its place. */
function backUp({ home }: Machine) {
  cpSync(home, `${home}.copy`, { recursive: true, filter: (path) => path !== join(home, 'run') });
  return () => {
    renameSync(home, `${home}.old`);
    renameSync(`${home}.copy`, home);
  };
}

/** The user's prompts, as a new process replays them from the disk. */
async function storedPrompts({ app, launch, sessionId }) {
  await app.process.stop();
  const later = await launch();
  await later.connection.loadSession({ sessionId, cwd: '.', mcpServers: [] });
  const prompts = later.updates.items.filter(({ sessionUpdate }) => sessionUpdate === 'user_message_chunk');
  return prompts.map(({ content }) => content.text);
}

async function chat({ model, say }, prompt: string) {
  model.will({ content: 'Noted.' });
  await say(prompt);
}

test('where an append handle cannot truncate, edits succeed and /undo takes back one turn', async () => {
  const { use, say, read } = await startAgent({ files: { a: '0' }, flags: ['--yolo'], env: LIKE_WINDOWS });
  for (const content of ['1', '2', '3']) expect((await use('write', { path: 'a', content })).status).toBe('completed');
  await say('/undo');
  expect(read('a')).toBe('2');
  expect((await say('/undo')).text).toBe('There is nothing to undo.');
});

test('where an append handle cannot truncate, a conversation that ends in half a line opens', async () => {
  const agent = await startAgent({ env: LIKE_WINDOWS });
  await chat(agent, 'one');
  appendFileSync(conversationFile(agent.machine, agent.sessionId), '{"type":"pro');
  expect(await storedPrompts(agent)).toEqual(['one']);
});

test('a delete can be undone after the state folder was replaced with a copy', async () => {
  const { use, say, read, root, machine } = await startAgent({ files: { a: 'only copy' }, flags: ['--yolo'] });
  await use('write', { path: 'b', content: 'earlier turn' });
  backUp(machine)();
  await use('delete', { path: 'a' });
  expect(existsSync(join(root, 'a'))).toBe(false);
  await say('/undo');
  expect([read('a'), read('b')]).toEqual(['only copy', 'earlier turn']);
});

test.each(['a fresh copy', 'an older copy', 'nothing'])(
  'a conversation is stored whole after the state folder was replaced with %s',
  async (replacement) => {
    const agent = await startAgent();
    await chat(agent, 'one');
    const restoreOlder = replacement === 'an older copy' ? backUp(agent.machine) : undefined;
    await chat(agent, 'two');
    if (replacement === 'nothing') rmSync(agent.machine.home, { recursive: true });
    else (restoreOlder ?? backUp(agent.machine))();
    await chat(agent, 'three');
    expect(await storedPrompts(agent)).toEqual(['one', 'two', 'three']);
  },
);

test('a conversation saved as Windows-1252 is refused with its line, and left alone', async () => {
  const agent = await startAgent();
  await chat(agent, 'café');
  const file = conversationFile(agent.machine, agent.sessionId);
  const saved = Buffer.from(readFileSync(file, 'utf8'), 'latin1');
  writeFileSync(file, saved);
  await expect(storedPrompts(agent)).rejects.toMatchObject({
    message: expect.stringContaining(`${file}, line 2: this is not UTF-8`),
  });
  expect(readFileSync(file)).toEqual(saved);
});
