import { execFile } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { appAcpClient, launchAgent, putFiles, startAgent } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { serve } from '../support/http.ts';
import { CLI, Machine, ROOT } from '../support/machine.ts';
import { call, startModel, WIRE_PROTOCOLS } from '../support/model.ts';

const REPOSITORY = { 'AGENTS.md': 'Indent with tabs.', 'src/sum.js': 'export const sum = (a, b) => a - b;\n' };

describe.each(WIRE_PROTOCOLS)('with %s', (provider) => {
  test.each(['stdio', 'iroh'])('a task searches, reads, edits and creates, over %s', async (route) => {
    const [machine, model] = [new Machine(), await startModel(provider)];
    const root = join(machine.folder, 'project');
    putFiles(root, REPOSITORY);
    const command = [...CLI, 'acp', 'serve', ...model.flags];
    const peer =
      route === 'iroh' && (await (await startBridge({ machine, protocol: 'acp', command, cwd: root })).dial());
    const app = await (peer ? appAcpClient(peer.lines, peer.send) : launchAgent(machine, root, model.flags));
    model.will(
      { content: 'Looking.', reasoning: 'Find it first.', toolCalls: [call('grep', { pattern: 'sum' })] },
      { toolCalls: [call('read', { path: 'src/sum.js' })] },
      {
        toolCalls: [
          call('edit', { path: 'src/sum.js', old_text: 'a - b', new_text: 'a + b' }),
          call('write', { path: 'test/sum.js', content: 'ok' }),
        ],
      },
      { content: 'Fixed 🐢.' },
    );
    const turn = await app.prompt(await app.newSession(), 'Fix sum.');
    expect(turn).toMatchObject({ stopReason: 'end_turn', text: 'Looking.Fixed 🐢.', thought: 'Find it first.' });
    expect(turn.calls.map(({ title, kind }) => `${kind}: ${title}`)).toEqual([
      'search: Search for sum',
      'read: Read src/sum.js',
      'edit: Edit src/sum.js',
      'edit: Write test/sum.js',
    ]);
    const path = join(root, 'src/sum.js');
    const diff = { type: 'diff', path, oldText: REPOSITORY['src/sum.js'], newText: readFileSync(path, 'utf8') };
    expect(diff.newText).toMatch('a + b');
    expect(turn.results[2]).toMatchObject({ status: 'completed', content: [diff] });
    expect(app.questions.items[0].toolCall).toMatchObject({
      kind: 'edit',
      locations: [{ path }],
      content: [diff],
      rawInput: { new_text: 'a + b' },
    });
    expect(readFileSync(join(root, 'test/sum.js'), 'utf8')).toBe('ok');
    for (const seen of ['Indent with tabs.', 'src/sum.js:1:export', 'Created test/sum.js']) {
      expect(model.last().text).toContain(seen);
    }
  });

  test('a cut stream is an error, is not repeated, and the session goes on', async () => {
    const { model, say } = await startAgent({ provider });
    model.will({ content: 'The first part and the second part', until: 'The first' });
    await expect(say('Hello')).rejects.toMatchObject({ message: expect.stringMatching(/failed \(.*stream ended/) });
    expect(model.requests.items).toHaveLength(1);
    expect(await say('Again')).toMatchObject({ stopReason: 'end_turn', text: 'Done.' });
  });

  test('stop reasons are true, and an empty reply is no success', async () => {
    const { model, say } = await startAgent({ provider });
    model.will({ content: 'Half', finishReason: 'length' }, { content: ' ' });
    expect((await say('Hello')).stopReason).toBe('max_tokens');
    await expect(say('Hello')).rejects.toMatchObject({ message: expect.stringMatching('empty reply') });
  });

  test('the thinking level and the cache markers reach the provider', async () => {
    const { model, say, sessionId } = await startAgent({ provider, flags: ['--thinking', 'high'] });
    await say('Hello');
    const cached = [{ cache_control: { type: 'ephemeral' } }];
    expect(model.last().body).toMatchObject(
      {
        anthropic: {
          model: 'claude-opus-4-8',
          thinking: { type: 'adaptive' },
          output_config: { effort: 'high' },
          system: cached,
          messages: [{ content: cached }],
        },
        openai: {
          reasoning: { effort: 'high' },
          store: false,
          prompt_cache_key: sessionId,
          include: ['reasoning.encrypted_content'],
        },
        google: { generationConfig: { thinkingConfig: { thinkingLevel: 'high', includeThoughts: true } } },
        deepseek: { thinking: { type: 'enabled' } },
      }[provider],
    );
  });
});

test.each([
  ['anthropic', /"thinking":"Secret plan","signature":"[^"]/, true],
  ['deepseek', /"reasoning_content":"Secret plan"/, true],
  ['groq', /Secret plan/, false],
])(
  '%s gets its reasoning back only if it wants it, and another model never does',
  async (provider, pattern, isSent) => {
    const { model, say } = await startAgent({ provider });
    model.will({ reasoning: 'Secret plan', content: 'Well.', toolCalls: [call('list', {})] });
    await say('Hello');
    expect(pattern.test(model.last().text)).toBe(isSent);
    await say('/model small');
    await say('Hello');
    expect(model.last().body.model).toBe('small');
    expect(model.last().text).not.toContain('Secret plan');
  },
);

test('429 and 500 are retried, after Retry-After', async () => {
  const { model, say } = await startAgent();
  model.will({ status: 429, headers: { 'retry-after': '1' } }, { status: 500, headers: { 'retry-after': '0' } });
  expect((await say('Hello')).text).toBe('Done.');
  const [first, second] = model.requests.items;
  expect(second.at - first.at).toBeGreaterThanOrEqual(990);
  model.will(...Array(5).fill({ status: 503, error: 'overloaded', headers: { 'retry-after': '0' } }));
  await expect(say('Hello')).rejects.toMatchObject({ message: expect.stringMatching('HTTP 503: overloaded') });
});

test('a reply that ends for an unknown reason is a failure', async () => {
  const { model, say } = await startAgent();
  model.will({ content: 'Half a sent', finishReason: 'insufficient_system_resource' });
  await expect(say('Hello')).rejects.toMatchObject({ message: expect.stringMatching('insufficient_system_resource') });
});

test('401 is not retried, and its error has no key in it', async () => {
  const { model, say } = await startAgent();
  model.will({ status: 401, error: 'bad key test-key-123' });
  await expect(say('Hello')).rejects.toMatchObject({
    message: expect.stringMatching(/401: bad key \*\*\*.*thunderbolt config/),
  });
  expect(model.requests.items).toHaveLength(1);
});

test('a key does not follow a redirect', async () => {
  const { model, say } = await startAgent({ provider: 'anthropic' });
  const visits = [];
  const elsewhere = await serve((request, response) => response.end(`${visits.push(request.url)}`));
  model.will({ status: 307, headers: { location: elsewhere.url } });
  await expect(say('Hello')).rejects.toMatchObject({ message: expect.stringMatching('HTTP 307') });
  expect(visits).toEqual([]);
});

test("an unknown model is answered with the provider's list", async () => {
  const { model, say } = await startAgent({ flags: ['-m', 'stale'] });
  model.will({ status: 404, error: 'model not found' });
  await expect(say('Hello')).rejects.toMatchObject({
    message: expect.stringMatching(/no model "stale".*small, large/),
  });
  await expect(say('/model other')).rejects.toMatchObject({ message: expect.stringMatching('small, large') });
  expect((await say('/model')).text).toMatch(/`stale`[\s\S]*- `large`/);
});

test('a model that takes no thinking level is asked again without one', async () => {
  const { model, say } = await startAgent({ provider: 'openai-compat', flags: ['-m', 'small'] });
  model.will({ status: 400, error: 'small does not support thinking' });
  expect((await say('Hello')).text).toBe('Done.');
  expect(model.requests.items.map(({ body }) => body.reasoning_effort)).toEqual(['medium', undefined]);
});

test('a missing key says what to run, and `thunderbolt config` mends it without a restart', async () => {
  const [machine, model] = [new Machine(), await startModel('openai')];
  const app = await launchAgent(machine, machine.folder, []);
  const session = await app.newSession();
  await expect(app.prompt(session, 'Hello')).rejects.toMatchObject({
    message: expect.stringMatching(/On the host.*thunderbolt config.*ANTHROPIC_API_KEY/),
  });
  const flags = ['--provider', 'openai', '--base-url', model.baseUrl, '-m', 'small', '--api-key', '-'];
  const saved = await machine.run(['config', ...flags], { input: 'saved-key\r\n' });
  expect(saved.stdout + saved.stderr).not.toContain('saved-key');
  expect((await app.prompt(session, 'Hello')).text).toBe('Done.');
  expect(model.last().headers.authorization).toBe('Bearer saved-key');
  const file = join(machine.home, 'config.json');
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({
    provider: 'openai',
    model: 'small',
    apiKey: 'saved-key',
    baseUrl: model.baseUrl,
  });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await machine.json('config', '--provider', 'groq')).toMatchObject({
    model: 'openai/gpt-oss-120b',
    keyFrom: null,
  });
});

test('an existing config.json opens, and a broken one is kept and not quoted', async () => {
  const machine = new Machine();
  putFiles(machine.home, { 'config.json': '\ufeff{"provider":"xai","model":"grok","apiKey":"old-key"}\r\n' });
  expect(await machine.json('config')).toMatchObject({ provider: 'xai', model: 'grok', keyFrom: 'config.json' });
  writeFileSync(join(machine.home, 'config.json'), '{"apiKey": old-key}');
  const { code, stderr } = await machine.run(['config', '--provider', 'groq']);
  expect([code, /config\.json is damaged at line 1/.test(stderr), stderr.includes('old-key')]).toEqual([
    1,
    true,
    false,
  ]);
  expect(readFileSync(join(machine.home, 'config.json'), 'utf8')).toContain('old-key');
});

test('acpx takes a turn', async () => {
  const [machine, model] = [new Machine(), await startModel('anthropic')];
  model.will({ toolCalls: [call('write', { path: 'hello.txt', content: 'hi' })] }, { content: 'Written.' });
  const args = ['--agent', [...CLI, 'acp', 'serve', ...model.flags].join(' '), '--approve-all', 'exec', 'Write it.'];
  const { stdout } = await promisify(execFile)(join(ROOT, 'node_modules/.bin/acpx'), args, {
    cwd: machine.folder,
    env: machine.env,
  });
  expect(stdout).toMatch('Written.');
  expect(readFileSync(join(machine.folder, 'hello.txt'), 'utf8')).toBe('hi');
});
