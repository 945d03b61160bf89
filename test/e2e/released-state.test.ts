import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { SecretKey } from '@number0/iroh';
import { describe, expect, test } from 'vitest';
import { launchAgent, putFiles } from '../support/agent.ts';
import { startBackend } from '../support/backend.ts';
import { sendJson, serve } from '../support/http.ts';
import { httpMcp } from '../support/http-mcp.ts';
import { hasSandbox, TOOLBOX } from '../support/hub.ts';
import { CLI, Machine, Running } from '../support/machine.ts';
import { appClient } from '../support/mcp-clients.ts';
import { call, startModel } from '../support/model.ts';
import { Device, WebSocketPeer } from '../support/peers.ts';
import { releasedMachine } from '../support/released-state.ts';

// What users have stored must keep working. These tests look only at behaviour, so a new layout may migrate the files.

const BRIDGE_IDS = {
  acp: 'c0f3a8eda74d651a7ec4ec1bac542aa4599dcac9e24cecdeeb4fa3711305411c',
  docs: '61ee66eed97c9df77ae6c59e5a44b112f5157045ce04ff41bec3212060cb8f6c',
  mcp: '882a3d0334cff9dd7fcc8a43e5c00d5b61e6136fd9d4ee0e4bc56ffed7e860be',
};
const SERVICE_TOKEN = 'c43c203f5f3c282e0b8f9671bfdef720274d4d39396b91f5c2dba55ace2ea5ff';
const OAUTH_CLIENT = '31d272a5-7a85-40cf-872c-8249823d6d96';
const CONVERSATION = { sessionId: '541ce126eee9e9bf4975', cwd: '.', mcpServers: [] };
const READ_SAVED = { script: 'cat ~/.local/share/saved.txt && test -d ~/empty' };

/** Each device's secret key is one byte, 32 times. */
function knownDevices() {
  const [phone, guest, lost, stranger, laptop, sold, dropped] = [1, 2, 3, 4, 5, 6, 7].map((byte) => {
    const key = SecretKey.fromBytes(Array(32).fill(byte));
    return Object.assign(new Device(), { key, id: key.public().toString() });
  });
  return { phone, guest, lost, stranger, laptop, sold, dropped };
}

/** The HTTP server that was signed in to. The stored access token has lapsed, and the refresh token still works. */
function startTracker() {
  const { handle } = httpMcp();
  return serve(async (request, response) => {
    if (request.url === '/token') {
      const form = new URLSearchParams(await text(request));
      const isKnown = form.get('refresh_token') === 'made-up-refresh' && form.get('client_id') === OAUTH_CLIENT;
      if (!isKnown) return sendJson(response, 400, { error: 'invalid_grant' });
      return sendJson(response, 200, { access_token: 'renewed', token_type: 'bearer' });
    }
    return request.headers.authorization === 'Bearer renewed' ? handle(request, response) : sendJson(response, 401, {});
  });
}

async function upgrade() {
  const [backend, tracker, model] = await Promise.all([startBackend(), startTracker(), startModel('deepseek')]);
  const devices = knownDevices();
  const account = new Set([BRIDGE_IDS.mcp, devices.laptop.id, devices.lost.id, devices.sold.id]);
  backend.accounts['token-a'] = account;
  const machine = releasedMachine({ backend: backend.url, tracker: tracker.url, model: model.baseUrl });
  return { machine, model, account, ...devices };
}

async function startIrohBridge(machine: Machine) {
  const bridge = machine.start(['mcp', '--transport', 'iroh', '--bind', '127.0.0.1', '--json', '--', ...TOOLBOX]);
  return JSON.parse(await bridge.stdout.next());
}

const toolsFor = async (device: Device, ticket: string) => (await appClient(await device.dial(ticket))).names;

/** Does what systemd does with the unit that the release wrote, and gives the bridge's ready line. */
async function startUnit(machine: Machine, name: string) {
  const unit = readFileSync(join(machine.folder, `.config/systemd/user/thunderbolt-${name}.service`), 'utf8');
  const values = (setting: string) => [...unit.matchAll(new RegExp(`^${setting}=(.*)`, 'gm'))].map(([, each]) => each);
  const words = (setting: string) => JSON.parse(`[${values(setting).join().replaceAll('" "', '","')}]`);
  const command = words('ExecStart');
  const service = new Running(process.env.THUNDERBOLT_TEST_CLI ? [...CLI, ...command.slice(2)] : command, {
    cwd: values('WorkingDirectory')[0],
    env: { HOME: machine.folder, ...Object.fromEntries(words('Environment').map((pair) => pair.split('='))) },
  });
  return JSON.parse(await service.stdout.next());
}

describe.skipIf(process.platform === 'win32')('a state folder made by 24d41b8', () => {
  test('shows its identities, devices, knocks and audit log', async () => {
    const { machine, phone, guest, lost, stranger, laptop, dropped } = await upgrade();
    for (const [name, nodeId] of Object.entries(BRIDGE_IDS)) {
      expect(await machine.json('iroh', 'id', '--name', name)).toMatchObject({ nodeId });
    }
    const listed = await machine.json('iroh', 'list');
    const entryOf = ({ id }) => listed.find(({ nodeId }) => nodeId === id);
    expect([phone, guest, laptop, lost, dropped].map(entryOf)).toMatchObject([
      { label: 'Zoë’s phone', only: null, expires: null },
      { label: 'guest #2', only: ['docs'], expires: machine.guestExpires },
      { account: true },
      undefined,
      undefined,
    ]);
    expect(await machine.json('iroh', 'pending')).toMatchObject([{ nodeId: stranger.id, bridge: 'mcp' }]);

    await machine.mustRun(['iroh', 'allow', stranger.id]);
    const { stdout } = await machine.mustRun(['log', '--json']);
    const records = stdout.split('\n').map((line) => JSON.parse(line));
    expect(records[0]).toMatchObject({ time: '2027-01-04T13:06:03.642Z', event: 'allowed', nodeId: phone.id });
    expect(records).toContainEqual(expect.objectContaining({ event: 'tool', tool: 'about', label: 'Zoë’s phone' }));
    expect(records).toContainEqual(expect.objectContaining({ event: 'allowed', nodeId: stranger.id }));
  });

  test('admits whom it admitted, and notices a revocation in the app since its last run', async () => {
    const { machine, account, phone, guest, lost, stranger, laptop, sold, dropped } = await upgrade();
    // This one is also allowed by hand, so only the memory that the account once listed it can shut it out.
    account.delete(sold.id);
    const { nodeId, ticket } = await startIrohBridge(machine);
    expect(nodeId).toBe(BRIDGE_IDS.mcp);
    for (const device of [phone, laptop]) expect(await toolsFor(device, ticket)).toContain('about');
    for (const device of [guest, lost, stranger, sold, dropped]) {
      expect(await device.refusal(ticket)).toMatch('(code 1)');
    }
  });

  test('gives servers their secrets and keeps their rules, also after a change to the registry', async () => {
    const { machine } = await upgrade();
    for (const change of [['list'], ['set', 'plain', '--timeout', '60']]) {
      await machine.mustRun(['mcp', ...change]);
      const hub = await machine.hub();
      const { env, pid } = await hub.use('plain__about');
      expect(env.PLAIN_KEY).toBe('made-up-żółw-key');
      if (process.platform === 'linux') {
        expect(readFileSync(`/proc/${pid}/cmdline`, 'utf8')).toContain('--token=made-up-argument');
      }
      const names = (await hub.names()).filter((name) => /^(?:plain|off)__/.test(name));
      expect(names).toEqual(['plain__about', 'plain__grow']);
      await expect(hub.use('plain__grow')).rejects.toThrow('--allow grow');
      await hub.close();
    }
  });

  test("renews an HTTP server's sign-in, and sends its header", async () => {
    const hub = await (await upgrade()).machine.hub();
    expect(await hub.use('tracker__headers')).toMatchObject({
      authorization: 'Bearer renewed',
      'x-key': 'made-up-header',
    });
  });

  describe.runIf(hasSandbox())('in the sandbox', () => {
    test('a server has its saved data, its secret and its grants, and no more', async () => {
      const { machine } = await upgrade();
      const hub = await machine.hub();
      const shell = (script: string) => hub.use('notes__shell', { script });
      expect(await hub.use('notes__shell', READ_SAVED)).toBe('saved by notes');
      expect(await shell(`echo $NOTES_KEY $(cat ${machine.folder}/notes/todo.txt)`)).toBe('made-up-notes-key buy milk');
      expect(await shell(`touch ${machine.folder}/notes/todo.txt`)).toBe('failed');
      expect(await shell(`cat ${machine.project}/greeting.txt`)).toBe('failed');
      expect(await machine.json('mcp', 'get', 'notes')).toMatchObject({ network: false });
    });

    test("a project is still trusted, and its server has the user's settings and its saved data", async () => {
      const { machine } = await upgrade();
      const hub = await machine.hub({ cwd: machine.project });
      expect(await hub.use('local__shell', READ_SAVED)).toBe('saved by local');
    });

    test("a plain bridge's command has its saved data", async () => {
      const { machine } = await upgrade();
      const bridge = machine.start(['mcp', '--port', '0', '--json', '--sandbox', '--', 'node', 'toolbox.mjs'], {
        cwd: machine.project,
      });
      const client = await appClient(await WebSocketPeer.dial(JSON.parse(await bridge.stdout.next()).url));
      expect(JSON.parse(await client.call('shell', READ_SAVED))).toBe('saved behind a bridge');
    });
  });

  test('loads a conversation, and goes on in its mode with the saved model and key', async () => {
    const { machine, model } = await upgrade();
    const app = await launchAgent(machine, machine.project, []);
    expect((await app.connection.listSessions({})).sessions).toMatchObject([
      { sessionId: CONVERSATION.sessionId, title: 'Think of a bird.' },
    ]);
    await app.connection.loadSession(CONVERSATION);
    const history = /Think of a bird.*The word is heron.*Tidy up.*greeting\.txt.*All tidy/;
    expect(JSON.stringify(app.updates.items)).toMatch(history);

    model.will({ toolCalls: [call('write', { path: 'docs/new.md', content: '# Newer\n' })] });
    await app.prompt(CONVERSATION.sessionId, 'Go on.');
    expect(model.last()).toMatchObject({
      headers: { authorization: 'Bearer made-up-model-key' },
      body: { model: 'large' },
      text: expect.stringMatching(history),
    });
    expect(readFileSync(join(machine.project, 'docs/new.md'), 'utf8')).toBe('# Newer\n');
    expect(app.questions.items).toEqual([]);
  });

  test("undoes that conversation's last turn", async () => {
    const { machine } = await upgrade();
    const at = (name: string) => join(machine.project, name);
    const state = () => [readFileSync(at('greeting.txt'), 'utf8'), existsSync(at('docs')), existsSync(at('old.sh'))];
    expect(state()).toEqual(['Dzień dobry\r\nGood evening\r\n', true, false]);
    const app = await launchAgent(machine, machine.project, []);
    await app.connection.resumeSession(CONVERSATION);
    await app.prompt(CONVERSATION.sessionId, '/undo');
    expect(state()).toEqual(['Dzień dobry\r\nGood morning\r\n', false, true]);
    expect(readFileSync(at('old.sh'), 'utf8')).toBe('#!/bin/sh\necho old\n');
    expect(statSync(at('old.sh')).mode & 0o700).toBe(0o700);
  });

  describe.runIf(process.platform === 'linux')('an installed unit', () => {
    test('starts a WebSocket bridge with its token, variables and directory', async () => {
      const { machine } = await upgrade();
      const { url } = await startUnit(machine, 'local');
      const client = await appClient(await WebSocketPeer.dial(`${url}?token=${SERVICE_TOKEN}`));
      expect(JSON.parse(await client.call('about'))).toMatchObject({
        cwd: machine.project,
        env: { API_KEY: 'made-up-service-key' },
      });
      expect(await machine.json('service', 'list')).toMatchObject([
        { name: 'docs', running: false },
        { name: 'local', running: true },
      ]);
    });

    test('starts the hub over iroh, for the device that may use only that bridge', async () => {
      const { machine, guest } = await upgrade();
      const { nodeId, ticket } = await startUnit(machine, 'docs');
      expect(nodeId).toBe(BRIDGE_IDS.docs);
      expect(await toolsFor(guest, ticket)).toEqual(['plain__about', 'plain__grow']);
    });
  });
});

test("the five files of the app's own CLI carry over together", async () => {
  const [machine, backend, { phone, laptop, stranger }] = [new Machine(), await startBackend(), knownDevices()];
  const [acp, mcp] = [SecretKey.generate(), SecretKey.generate()];
  backend.accounts['token-a'].add(laptop.id);
  putFiles(machine.home, {
    'iroh/identity': Buffer.from(acp.toBytes()).toString('hex'),
    'iroh/identity-mcp': Buffer.from(mcp.toBytes()).toString('hex'),
    'iroh/allowlist': `${phone.id}\n`,
    'auth.json': JSON.stringify({ token: 'token-a', cloudUrl: `${backend.url}/v1` }),
    'config.json': JSON.stringify({ provider: 'xai', model: 'grok' }),
  });
  expect(await machine.json('iroh', 'id')).toMatchObject({ nodeId: acp.public().toString() });
  expect(await machine.json('config')).toMatchObject({ provider: 'xai', model: 'grok' });
  const { nodeId, ticket } = await startIrohBridge(machine);
  expect(nodeId).toBe(mcp.public().toString());
  for (const device of [phone, laptop]) expect(await toolsFor(device, ticket)).toContain('about');
  expect(await stranger.refusal(ticket)).toMatch('(code 1)');
});
