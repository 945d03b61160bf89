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
  // The agent's code is loaded late, so that `initialize` is answered without waiting for it.
  let loading: Promise<Agent> | undefined;
  const load = (): Promise<Agent> => {
    loading ??= import('./agent.ts').then(({ Agent }) => new Agent(options, connection.client));
    return loading;
  };
  const withAgent = <T>(use: (agent: Agent) => T | Promise<T>): Promise<T> =>
    load()
      .then(use)
      .catch((error) => {
        // The SDK passes on the message of a RequestError only, and says "Internal error" for the rest.
        throw error instanceof UserError ? new acp.RequestError(INTERNAL_ERROR, error.message) : error;
      });

  const connection: acp.AgentConnection = acp
    .agent({ name: 'thunderbolt' })
    .onRequest('initialize', () => {
      setTimeout(() => load().catch(() => {}));
      return INTRODUCTION;
    })
    .onRequest('session/prompt', ({ params }) => withAgent((agent) => agent.prompt(params)))
    .onNotification('session/cancel', ({ params }) => withAgent((agent) => agent.cancel(params.sessionId)))
    .onRequest('session/new', ({ params }) => withAgent((agent) => agent.create(params)))
    .onRequest('session/resume', ({ params }) => withAgent((agent) => agent.resume(params, false)))
    .onRequest('session/load', ({ params }) => withAgent((agent) => agent.resume(params, true)))
    .onRequest('session/list', ({ params }) => withAgent((agent) => agent.list(params)))
    .onRequest('session/close', ({ params }) => withAgent((agent) => agent.close(params.sessionId)))
    .onRequest('session/set_mode', ({ params }) =>
      withAgent(async (agent) => void (await agent.configure(params.sessionId, 'mode', params.modeId))),
    )
    .onRequest('session/set_config_option', ({ params }) =>
      withAgent((agent) => agent.configure(params.sessionId, params.configId, params.value)),
    )
    .connect(acp.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input), { maxMessageBytes: limits.message }));

  await connection.closed;
  await (await loading)?.closeAll();
}
