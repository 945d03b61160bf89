import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgent } from '../support/agent.ts';
import { Machine, ROOT, scratchFolder } from '../support/machine.ts';
import { call } from '../support/model.ts';
import { request } from '../support/peers.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const failsWith = (pattern: string | RegExp) => ({ message: expect.stringMatching(pattern) });
const again = (sessionId: string) => ({ sessionId, cwd: '.', mcpServers: [] });
const never = () => new Promise(() => {});

function storedFile({ machine, sessionId }) {
  const folder = join(machine.home, 'conversations');
  return join(folder, readdirSync(folder)[0], `${sessionId}.jsonl`);
}

function attachment(name: string, mimeType: string, bytes = readFileSync(join(ROOT, 'test/fixtures', name))) {
  return { type: 'resource', resource: { uri: `attachment://1/${name}`, mimeType, blob: bytes.toString('base64') } };
}

test('a piped initialize is answered, with the capabilities that the app looks for', async () => {
  const { code, stdout } = await new Machine().run(['acp', 'serve'], {
    input: `${request(1, 'initialize', { protocolVersion: 1 })}\n`,
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout).result.agentCapabilities).toMatchObject({
    sessionCapabilities: { resume: {} },
    _meta: { 'thunderbird.net/thunderbolt': { skills: true } },
  });
});

test('a conversation outlives SIGKILL and a torn record, in its own workspace and one process at a time', async () => {
  const agent = await startAgent({ files: { 'a.txt': 'alpha' } });
  const { model, sessionId, app } = agent;
  model.will({ content: 'Reading.', toolCalls: [call('read', { path: 'a.txt' })] }, { content: 'It says alpha.' });
  await agent.say('What is in a.txt?');
  await app.connection.setSessionConfigOption({ sessionId, configId: 'thinking', value: 'off' });
  const second = await agent.launch();
  await expect(second.connection.resumeSession(again(sessionId))).rejects.toMatchObject(
    failsWith('open in another process'),
  );
  await app.process.stop('SIGKILL');
  appendFileSync(storedFile(agent), '{"type":"reply","parts":[{"ty');
  expect(statSync(storedFile(agent)).mode & 0o777).toBe(0o600);

  const elsewhere = await agent.launch(scratchFolder());
  for (const id of [sessionId, 'unknown', '../../config']) {
    await expect(elsewhere.connection.resumeSession(again(id))).rejects.toMatchObject(failsWith('no such session'));
  }
  expect((await elsewhere.connection.listSessions({})).sessions).toEqual([]);

  await second.connection.resumeSession(again(sessionId));
  expect(second.updates.items.filter(({ content }) => content)).toEqual([]);
  await second.prompt(sessionId, 'And now?');
  expect(model.last().body.messages.map(({ role }) => role)).toEqual([
    'system',
    'user',
    'assistant',
    'tool',
    'assistant',
    'user',
  ]);
  expect(model.last().body.thinking).toEqual({ type: 'disabled' });
  await second.connection.closeSession({ sessionId });

  const third = await agent.launch();
  expect((await third.connection.listSessions({})).sessions).toMatchObject([
    { sessionId, title: 'What is in a.txt?', cwd: agent.root },
  ]);
  await third.connection.loadSession(again(sessionId));
  expect(
    third.updates.items.slice(0, 7).map(({ content, title, rawOutput }) => title ?? rawOutput ?? content.text),
  ).toEqual(['What is in a.txt?', 'Reading.', 'Read a.txt', '1\talpha', 'It says alpha.', 'And now?', 'Done.']);
});

test('a conversation in a newer format is refused and left as it is', async () => {
  const agent = await startAgent();
  await agent.app.connection.closeSession({ sessionId: agent.sessionId });
  const newer = readFileSync(storedFile(agent), 'utf8').replace('"version":1', '"version":2');
  writeFileSync(storedFile(agent), newer);
  await expect(agent.app.connection.resumeSession(again(agent.sessionId))).rejects.toMatchObject(
    failsWith('Update thunderbolt'),
  );
  expect(readFileSync(storedFile(agent), 'utf8')).toBe(newer);
});

test('cancelling one session mid-stream leaves another alone, and the next turn is normal', async () => {
  const { app, model, say, sessionId } = await startAgent();
  model.will({ content: 'A long story that never ends', until: 'A long', hang: true });
  const hanging = say('Tell a story');
  await app.updates.find(({ sessionUpdate }) => sessionUpdate === 'agent_message_chunk');
  expect((await app.prompt(await app.newSession(), 'Hello')).stopReason).toBe('end_turn');
  void app.connection.cancel({ sessionId });
  const next = say('Never mind');
  expect([(await hanging).stopReason, (await next).stopReason]).toEqual(['cancelled', 'end_turn']);
});

test('a cancel that follows its prompt at once is not missed', async () => {
  const { app, model, sessionId } = await startAgent();
  model.will({ content: 'A long story', until: 'A long', hang: true });
  const answer = app.connection.prompt({ sessionId, prompt: [{ type: 'text', text: 'Hello' }] });
  await app.connection.cancel({ sessionId });
  expect((await answer).stopReason).toBe('cancelled');
});

test.each(['cancel', 'SIGKILL'])(
  'after %s during a question, nothing is written and every call has a result',
  async (how) => {
    const agent = await startAgent();
    const { app, model, sessionId } = agent;
    app.answer = never;
    model.will({
      toolCalls: [
        call('list', {}),
        call('write', { path: 'a', content: '' }),
        call('write', { path: 'b', content: '' }),
      ],
    });
    const turn = agent.say('Write').catch(() => {});
    await app.questions.next();
    if (how === 'cancel') {
      await app.connection.cancel({ sessionId });
      expect((await turn).stopReason).toBe('cancelled');
    }
    await app.process.stop('SIGKILL');
    const next = await agent.launch();
    await next.connection.resumeSession(again(sessionId));
    expect((await next.prompt(sessionId, 'Hello')).stopReason).toBe('end_turn');
    const { messages } = model.last().body;
    expect(messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(
      messages[2].tool_calls.map(({ id }) => id),
    );
    expect(readdirSync(agent.root)).toEqual([]);
  },
);

test('skills are named to the model, and loaded on demand', async () => {
  const { app, model } = await startAgent();
  const skills = [{ name: 'review', description: 'Reviews code', instruction: 'Be kind.' }, null];
  const session = await app.newSession({ _meta: { 'thunderbird.net/thunderbolt': { skills } } });
  model.will({ toolCalls: [call('skill', { name: '/review' }), call('skill', { name: 'other' })] });
  const { results } = await app.prompt(session, '/review this');
  expect(results.map(({ rawOutput }) => rawOutput)).toEqual([
    'Be kind.',
    expect.stringMatching('The skills are: review'),
  ]);
  expect(model.requests.items[0].text).toContain('review: Reviews code');
  expect(model.requests.items[0].text).not.toContain('Be kind.');
});

test('text, image, PDF and Word attachments reach the model, and any other is an error', async () => {
  const { model, say } = await startAgent();
  await say([
    attachment('notes.txt', 'text/plain', Buffer.from('\ufeffżółw')),
    attachment('dot.png', 'image/jpeg', Buffer.from(PNG, 'base64')),
    attachment('letter.pdf', 'application/pdf'),
    attachment('letter.docx', 'application/vnd.openxmlformats-officedocument.wordprocessingml.document'),
  ]);
  for (const seen of ['\\nżółw', `data:image/png;base64,${PNG}`, 'Words from a PDF', 'Words from “Word” 東京']) {
    expect(model.last().text).toContain(seen);
  }
  await expect(say([attachment('a.zip', 'application/zip', Buffer.alloc(9))])).rejects.toMatchObject(
    failsWith('"a.zip"'),
  );
  await expect(say([attachment('a.pdf', 'application/pdf', Buffer.from('no'))])).rejects.toMatchObject(
    failsWith('cannot be read'),
  );
});

test('what a provider refuses does not spoil later turns', async () => {
  const { model, say } = await startAgent({ files: { 'dot.png': Buffer.from(PNG, 'base64') } });
  model.will({ status: 400, error: 'flagged' });
  await expect(say('Poison')).rejects.toMatchObject(failsWith('flagged'));
  model.will(
    { toolCalls: [call('read', { path: 'dot.png' })] },
    { status: 400, error: 'image input is not supported' },
  );
  expect((await say('Look')).text).toMatch(/refused an image[\s\S]*Done/);
  expect(model.requests.items.map(({ text }) => text.includes(PNG))).toEqual([false, false, true, false]);
  expect(model.last().text).not.toContain('Poison');
  await say([{ type: 'image', mimeType: 'image/png', data: PNG }]);
  expect(model.last().text.split(PNG)).toHaveLength(2);
});

test.each([
  ['near the window', ['--context-window', '1000'], [], 'word '.repeat(650)],
  ['when the provider says so', [], [{ status: 400, error: 'maximum context length exceeded' }], ''],
])('history is compacted %s', async (_, flags, refusal, padding) => {
  const { model, say } = await startAgent({ flags });
  await say('First question');
  model.will(...refusal, { content: 'THE SUMMARY' });
  expect((await say(`Second question ${padding}`)).text).toMatch(/summarised[\s\S]*Done/);
  expect(model.requests.items.at(-2).text).toContain('User: First question');
  expect(model.last().text).toMatch(/THE SUMMARY.*Second question/);
  expect(model.last().text).not.toContain('First question');
});

test('/compact holds after a resume, and a failed one loses nothing', async () => {
  const { app, model, say, launch, sessionId } = await startAgent();
  const { availableCommands } = await app.updates.find((update) => update.availableCommands);
  expect(availableCommands.map(({ name }) => name)).toEqual(['compact', 'undo', 'model', 'mode', 'thinking']);
  await say('First question');
  model.will({ content: ' ' }, { content: 'THE SUMMARY' });
  await expect(say('/compact')).rejects.toMatchObject(failsWith('history is unchanged'));
  await say('/compact');
  expect(model.last().text).toContain('First question');
  await app.process.stop();
  const next = await launch();
  await next.connection.resumeSession(again(sessionId));
  await next.prompt(sessionId, 'Go on');
  expect([/THE SUMMARY/.test(model.last().text), /First question/.test(model.last().text)]).toEqual([true, false]);
});

test("/undo takes back the last turn, also after a restart, but not over the user's own change", async () => {
  const files = { 'a.txt': 'a', 'b.txt': 'b', 'c.txt': 'c', 'old/deep/d.txt': 'd' };
  const { app, model, say, use, launch, sessionId, root, read } = await startAgent({ files, flags: ['--yolo'] });
  await use('write', { path: 'a.txt', content: 'earlier turn' });
  const write = (path: string, content: string) => call('write', { path, content });
  model.will({
    toolCalls: [
      write('a.txt', '1'),
      write('a.txt', '2'),
      write('b.txt', '3'),
      write('new/n.txt', '4'),
      call('move', { from: 'c.txt', to: 'new/c.txt' }),
      call('delete', { path: 'old' }),
    ],
  });
  await say('Change things');
  writeFileSync(join(root, 'b.txt'), 'mine');
  await app.process.stop('SIGKILL');
  const next = await launch();
  await next.connection.resumeSession(again(sessionId));
  expect((await next.prompt(sessionId, '/undo')).text).toMatch(/Left alone.*\n- `b.txt`$/);
  expect(Object.keys(files).map(read)).toEqual(['earlier turn', 'mine', 'c', 'd']);
  expect(existsSync(join(root, 'new'))).toBe(false);
  await next.prompt(sessionId, 'Hello');
  expect(model.last().text).toContain('The user undid');
});
