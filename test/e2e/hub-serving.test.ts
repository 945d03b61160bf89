import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as types from '@modelcontextprotocol/sdk/types.js';
import { expect, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';
import { HubMachine } from '../support/hub.ts';
import { Inbox } from '../support/inbox.ts';
import { isRunning, realServer } from '../support/machine.ts';
import { appClient, sdkClient } from '../support/mcp-clients.ts';
import { request } from '../support/peers.ts';

function heard(client, schema) {
  const inbox = new Inbox();
  client.setNotificationHandler(schema, (notification) => inbox.push(notification));
  return inbox;
}

test('what server-everything offers directly, it offers through the hub', async () => {
  const machine = new HubMachine();
  const command = realServer('everything', 'stdio');
  await machine.add('everything', ['--no-sandbox'], command);
  const capabilities = { sampling: {}, elicitation: {}, roots: { listChanged: true } };

  async function tour(client) {
    client.setRequestHandler(types.CreateMessageRequestSchema, () => ({
      model: 'm',
      role: 'assistant',
      content: { type: 'text', text: 'sampled' },
    }));
    client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: 'accept', content: { name: 'elicited' } }));
    client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: 'file:///root-of-client' }] }));
    const [progress, updates, logs] = [
      types.ProgressNotificationSchema,
      types.ResourceUpdatedNotificationSchema,
      types.LoggingMessageNotificationSchema,
    ].map((schema) => heard(client, schema));
    const call = (name: string, input = {}, more = {}) => client.callTool({ name, arguments: input, ...more });
    const { resources } = await client.listResources();
    const { uri } = resources[0];
    await client.setLoggingLevel('debug');
    await client.subscribeResource({ uri });
    await call('toggle-subscriber-updates');
    await call('trigger-long-running-operation', { duration: 0.1, steps: 2 }, { _meta: { progressToken: 'mine' } });
    const { task } = await client.request(
      { method: 'tools/call', params: { name: 'simulate-research-query', arguments: { topic: 'x' }, task: {} } },
      types.CreateTaskResultSchema,
    );
    return {
      lists: [await client.listTools(), await client.listPrompts(), await client.listResourceTemplates(), resources],
      results: [
        await call('get-tiny-image'),
        await call('get-structured-content', { location: 'Chicago' }),
        await call('get-sum', { a: 'not a number' }),
        await call('trigger-sampling-request', { prompt: 'x' }),
        await call('trigger-elicitation-request'),
        await call('get-roots-list'),
        await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
        await client.getPrompt({ name: 'args-prompt' }).catch(({ code, message }) => [code, message]),
        await client.complete({
          ref: { type: 'ref/prompt', name: 'completable-prompt' },
          argument: { name: 'department', value: 'E' },
        }),
        await client.readResource({ uri }),
        (await client.readResource({ uri: 'demo://resource/dynamic/text/7' })).contents[0].uri,
        (await client.experimental.tasks.cancelTask(task.taskId)).status,
      ],
      notified: [progress.items, await updates.next(), (await logs.next()).method],
    };
  }
  const [direct, merged] = await Promise.all([
    sdkClient(command, machine, capabilities).then(tour),
    machine.hub({ capabilities }).then(tour),
  ]);
  expect(JSON.stringify(direct)).toMatch(/sampled.*elicited.*root-of-client.*Oslo.*Engineering.*cancelled.*mine/);
  expect(merged).toEqual(direct);
});

test('prefixes apply, the first of a clash wins, pages are followed, and names are made valid', async () => {
  const machine = new HubMachine();
  const extra = ['a.b/c', 'żółw', 'x'.repeat(70), `${'x'.repeat(70)}y`];
  await machine.addPlain('first', '--env', 'WHO=first');
  await machine.addPlain('second');
  await machine.addPlain('third', '--prefix', 't', '--env', `EXTRA_TOOLS=${JSON.stringify(extra)}`);
  const hub = await machine.hub();
  const names = await hub.names();
  expect(names).toEqual(Array(14).fill(expect.stringMatching(/^[\w-]{1,64}$/)));
  expect(await Promise.all(names.slice(-4).map((name) => hub.use(name)))).toEqual(extra);
  expect([(await hub.use('about')).env.WHO, (await hub.use('t__about')).env.WHO]).toEqual(['first', undefined]);
  await expect.poll(() => hub.log.text).toMatch('thunderbolt mcp set second --prefix');
  const changes = heard(hub, types.ToolListChangedNotificationSchema);
  await hub.use('t__grow');
  await changes.next();
  expect(await hub.names()).toContain('t__grown');
});

test('servers start when first needed, and end with the hub', async () => {
  const machine = new HubMachine();
  const [used, unused] = [
    await machine.addPlain('used', '--prefix', 'a'),
    await machine.addPlain('unused', '--prefix', 'b'),
  ];
  const { code, stdout } = await machine.run(['mcp', 'serve'], {
    input: request(1, 'tools/call', { name: 'a__about' }),
  });
  const { pid } = JSON.parse(JSON.parse(stdout).result.content[0].text);
  expect([code, used(), unused(), isRunning(pid)]).toEqual([0, ['start', 'call about'], [], false]);
});

test('a slow and a broken server hold up no other, and the slow one joins when ready', async () => {
  const machine = new HubMachine();
  const gate = join(machine.folder, 'gate');
  await machine.addPlain('slow', '--prefix', 'slow', '--env', `GATE=${gate}`);
  await machine.add('broken', ['--no-sandbox'], ['sh', '-c', 'echo no config >&2; exit 3']);
  await machine.addPlain('good');
  const hub = await machine.hub();
  const changes = heard(hub, types.ToolListChangedNotificationSchema);
  expect(await hub.names()).toEqual(['about', 'shell', 'crash', 'hang', 'grow']);
  expect(hub.log.text).toMatch(/broken: no config.*broken: did not start: it exited with code 3/s);
  writeFileSync(gate, '');
  await changes.next();
  expect(await hub.names()).toContain('slow__about');
});

test('a crashed server starts again, no call is replayed, and one that keeps failing rests and returns', async () => {
  const machine = new HubMachine();
  const journal = await machine.addPlain('box');
  const hub = await machine.hub();
  process.kill((await hub.use('about')).pid, 'SIGKILL');
  await expect.poll(() => hub.log.text).toMatch('box: stopped');
  await hub.use('about');
  for (const _ of [1, 2]) await expect(hub.use('crash')).rejects.toThrow(/code 7.*not repeated/);
  await expect(hub.use('about')).rejects.toThrow(/paused.*returns by itself in 1\d s/);
  expect([await hub.names(), journal()]).toEqual([
    [],
    ['start', 'call about', 'start', 'call about', 'call crash', 'start', 'call crash'],
  ]);
  await heard(hub, types.ToolListChangedNotificationSchema).next();
  expect(await hub.names()).toHaveLength(5);
  await expect(hub.use('crash')).rejects.toThrow();
  await expect.poll(() => hub.log.text).toMatch('paused for 30 s');
});

test('a cancellation and a time-out both reach the server', async () => {
  const machine = new HubMachine();
  const journal = await machine.addPlain('box', '--timeout', '2');
  const hub = await machine.hub();
  const cancel = new AbortController();
  hub.callTool({ name: 'hang' }, undefined, { signal: cancel.signal }).catch(() => {});
  await expect.poll(journal).toContain('call hang');
  cancel.abort();
  await expect(hub.use('hang')).rejects.toThrow('No answer came in 2 s');
  await expect.poll(() => journal().filter((entry) => entry === 'cancelled')).toHaveLength(2);
});

test('a denied tool is neither listed nor callable, and ask shows the arguments', async () => {
  const machine = new HubMachine();
  const journal = await machine.addPlain('box', '--allow', 'about,s*,crash', '--ask', 'sh?ll', '--deny', 'c*');
  const hub = await machine.hub({ capabilities: { elicitation: {} } });
  const answers = [
    { action: 'decline' },
    { action: 'cancel' },
    ...['once', 'session'].map((allow) => ({ action: 'accept', content: { allow } })),
  ];
  const questions = [];
  hub.setRequestHandler(types.ElicitRequestSchema, ({ params }) => answers[questions.push(params.message) - 1]);
  for (const name of ['crash', 'hang']) await expect(hub.use(name)).rejects.toThrow('not among the tools');
  expect(await hub.names()).toEqual(['about', 'shell']);
  for (const _ of [1, 2]) await expect(hub.shell('echo no')).rejects.toThrow('did not approve');
  for (const _ of [1, 2, 3]) expect(await hub.shell('echo yes')).toBe('yes');
  expect([questions.length, journal().length]).toEqual([4, 4]);
  expect(questions[0]).toMatch(/shell.*"script": "echo no"/s);
});

test('a client that leaves during a question does not keep the hub', async () => {
  const machine = new HubMachine();
  const journal = await machine.addPlain('box', '--ask', '*');
  const input = [
    request(1, 'initialize', { capabilities: { elicitation: {} } }),
    request(2, 'tools/call', { name: 'about' }),
  ];
  expect((await machine.run(['mcp', 'serve'], { input: input.join('\n') })).stdout).toMatch('did not approve');
  expect(journal()).toEqual(['start']);
});

test('the app, which cannot be asked, is told a command that works; changes reach new connections', async () => {
  const machine = new HubMachine();
  machine.env.THUNDERBOLT_SECRET_KEY = 'ab'.repeat(32);
  await machine.addPlain('box', '--ask', 'sh*');
  await machine.addPlain('other', '--prefix', 'other');
  const bridge = await startBridge({ machine, command: [], flags: ['--server', 'box', '--warm', '1'] });
  const before = await appClient(await bridge.dial());
  expect(before.names).toEqual(['shell']);
  expect(await before.call('shell', { script: 'echo hi' })).toMatch("`thunderbolt mcp set box --allow 'sh*'`");
  await machine.mustRun(['mcp', 'set', 'box', '--allow', 'sh*']);
  expect(await (await appClient(await bridge.dial())).call('shell', { script: 'echo hi' })).toBe('"hi"');
  await machine.mustRun(['mcp', 'disable', 'box']);
  expect((await appClient(await bridge.dial())).names).toEqual([]);
  await expect(startBridge({ machine, command: [], flags: ['--server', 'typo'] })).rejects.toThrow('no server "typo"');
});
