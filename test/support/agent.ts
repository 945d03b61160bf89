import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ClientSideConnection } from 'acp-app-sdk';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished } from 'vitest';
import { Inbox } from './inbox.ts';
import { Machine, ROOT } from './machine.ts';
import { call, startModel } from './model.ts';

const schema = JSON.parse(
  readFileSync(join(ROOT, 'node_modules/@agentclientprotocol/sdk/schema/v1/schema.json'), 'utf8'),
);
const validator = new Ajv2020({ strict: false, validateFormats: false }).addSchema(schema, 'acp');

/** The schema's complaints about the params or result of a method. */
function complaints(method: string, suffix: RegExp, value: unknown) {
  if (method.startsWith('_')) return [];
  const name = Object.keys(schema.$defs).find((each) => schema.$defs[each]['x-method'] === method && suffix.test(each));
  const validate = validator.getSchema(`acp#/$defs/${name}`);
  return validate(value) ? [] : [{ method, value, errors: validate.errors.slice(0, 3) }];
}

export function putFiles(folder: string, files: Record<string, string | Buffer>) {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** The app's ACP client on any source of lines. All that the agent sends is checked against the protocol's schema. */
export async function appAcpClient(lines: Inbox<string>, send: (line: string) => unknown, introduce = {}) {
  const methods = new Map();
  const violations = [];
  onTestFinished(() => expect(violations).toEqual([]));
  const updates = new Inbox();
  const readable = new ReadableStream({
    async pull(controller) {
      const line = await lines.next().catch(() => controller.close());
      if (!line) return;
      const message = JSON.parse(line);
      if (message.method) violations.push(...complaints(message.method, /Request$|Notification$/, message.params));
      else if (!message.error) violations.push(...complaints(methods.get(message.id), /Response$/, message.result));
      if (message.method === 'session/update') {
        updates.push({ sessionId: message.params.sessionId, ...message.params.update });
      }
      controller.enqueue(message);
    },
  });
  const writable = new WritableStream({
    write(message) {
      if (message.method) methods.set(message.id, message.method);
      send(JSON.stringify(message));
    },
  });
  const app = {
    updates,
    questions: new Inbox(),
    onUpdate: (_notification) => {},
    /** Gives an option's id, or a whole outcome. */
    answer: (_question): unknown => 'allow_once',
    connection: new ClientSideConnection(
      () => ({
        sessionUpdate: async (notification) => app.onUpdate(notification),
        extMethod: async () => ({}),
        async requestPermission(question) {
          app.questions.push(question);
          const answer = await app.answer(question);
          return { outcome: typeof answer === 'string' ? { outcome: 'selected', optionId: answer } : answer };
        },
      }),
      { readable, writable },
    ),
    newSession: async (extra = {}) =>
      (await app.connection.newSession({ cwd: '.', mcpServers: [], ...extra })).sessionId,
    async prompt(sessionId: string, prompt: string | object[]) {
      const from = updates.items.length;
      const { stopReason } = await app.connection.prompt({
        sessionId,
        prompt: typeof prompt === 'string' ? [{ type: 'text', text: prompt }] : prompt,
      });
      const of = (kind: string) =>
        updates.items.slice(from).filter((each) => each.sessionUpdate === kind && each.sessionId === sessionId);
      const textOf = (kind: string) =>
        of(kind)
          .map(({ content }) => content.text)
          .join('');
      return {
        stopReason,
        text: textOf('agent_message_chunk'),
        thought: textOf('agent_thought_chunk'),
        calls: of('tool_call'),
        results: of('tool_call_update'),
      };
    },
  };
  const introduction = await app.connection.initialize({ protocolVersion: 1, clientCapabilities: {}, ...introduce });
  return Object.assign(app, { introduction });
}

export async function launchAgent(machine: Machine, cwd: string, flags: string[], env = {}) {
  const process = machine.start(['acp', 'serve', ...flags], { cwd, env });
  return Object.assign(await appAcpClient(process.stdout, (line) => process.child.stdin.write(`${line}\n`)), {
    process,
  });
}

/** The built agent in a fresh workspace, with a scripted model and one open session. */
export async function startAgent({
  provider = 'deepseek',
  files = {},
  flags = [],
  machine = new Machine(),
  env = {},
  workspace = '',
} = {}) {
  const root = workspace || join(machine.folder, 'project');
  putFiles(root, files);
  const model = await startModel(provider);
  const launch = (cwd = root) => launchAgent(machine, cwd, [...model.flags, ...flags], env);
  const app = await launch();
  const sessionId = await app.newSession();
  const say = (prompt: string | object[]) => app.prompt(sessionId, prompt);
  return {
    app,
    model,
    machine,
    root,
    sessionId,
    launch,
    say,
    read: (name: string) => readFileSync(join(root, name), 'utf8'),
    /** Has the model make one call, and gives the call's last update. */
    async use(name: string, input: unknown) {
      model.will({ toolCalls: [call(name, input)] });
      return (await say('Go on.')).results[0];
    },
  };
}
