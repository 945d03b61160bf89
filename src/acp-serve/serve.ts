import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { version } from '../../package.json';
import { UserError } from '../base/errors.ts';
import type { Agent } from './agent.ts';
import { limits } from './limits.ts';
import type { AgentOptions } from './options.ts';
import { APP_META } from './skills.ts';

const INTERNAL_ERROR = -32603;

const INTRODUCTION: acp.InitializeResponse = {
  protocolVersion: 1,
  agentInfo: { name: 'thunderbolt', title: 'Thunderbolt', version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    sessionCapabilities: { resume: {}, list: {}, close: {} },
    _meta: { [APP_META]: { skills: true } },
  },
};

/** Speaks ACP until the input ends. */
export async function serveAgent(options: AgentOptions, input: Readable, output: Writable): Promise<void> {
  // Everything but `initialize` waits for this, so that the first answer needs none of it.
  let loading: Promise<Agent> | undefined;
  const load = (): Promise<Agent> => {
    loading ??= import('./agent.ts').then(({ Agent }) => new Agent(options, connection.client));
    return loading;
  };
  const using = <T>(use: (agent: Agent) => T | Promise<T>): Promise<T> =>
    load()
      .then(use)
      .catch((error) => {
        // Of any other error the SDK shows only "Internal error".
        throw error instanceof UserError ? new acp.RequestError(INTERNAL_ERROR, error.message) : error;
      });

  const connection: acp.AgentConnection = acp
    .agent({ name: 'thunderbolt' })
    .onRequest('initialize', () => {
      setTimeout(() => load().catch(() => {}));
      return INTRODUCTION;
    })
    .onRequest('session/prompt', ({ params }) => using((agent) => agent.prompt(params)))
    .onNotification('session/cancel', ({ params }) => using((agent) => agent.cancel(params.sessionId)))
    .onRequest('session/new', ({ params }) => using((agent) => agent.create(params)))
    .onRequest('session/resume', ({ params }) => using((agent) => agent.resume(params, false)))
    .onRequest('session/load', ({ params }) => using((agent) => agent.resume(params, true)))
    .onRequest('session/list', ({ params }) => using((agent) => agent.list(params)))
    .onRequest('session/close', ({ params }) => using((agent) => agent.close(params.sessionId)))
    .onRequest('session/set_mode', ({ params }) =>
      using(async (agent) => void (await agent.configure(params.sessionId, 'mode', params.modeId))),
    )
    .onRequest('session/set_config_option', ({ params }) =>
      using((agent) => agent.configure(params.sessionId, params.configId, params.value)),
    )
    .connect(acp.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input), { maxMessageBytes: limits.message }));

  await connection.closed;
  await (await loading)?.closeAll();
}
