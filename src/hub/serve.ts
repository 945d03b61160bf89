import type { Readable, Writable } from 'node:stream';
import { agreeOnVersion, HUB_INFO, type MethodCall, type Params, Peer } from './peer.ts';
import type { Available } from './registry/available.ts';
import { Router } from './router.ts';
import { StreamTransport } from './stream-transport.ts';

export interface HubOptions {
  /** Called when the client first speaks, so that a hub that was started ahead of need is not out of date. */
  findServers(): Promise<Available>;
  log(text: string): void;
  stopped: Promise<unknown>;
}

/** All that any server might offer, since none has started when the client asks. */
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
  tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } },
};

/** Serves one client until its input ends and its requests are answered, or until told to stop. */
export async function serveHub(
  { findServers, log, stopped }: HubOptions,
  input: Readable,
  output: Writable,
): Promise<void> {
  let routing: Promise<Router> | undefined;
  const unanswered = new Set<Promise<unknown>>();

  async function createRouter(introduction: Params): Promise<Router> {
    const { servers, notices } = await findServers();
    notices.forEach(log);
    return new Router(servers, client, introduction, log);
  }

  async function answer(request: MethodCall, signal: AbortSignal): Promise<Params> {
    const introduction = request.method === 'initialize' ? (request.params ?? {}) : undefined;
    routing ??= createRouter(introduction ?? {});
    const router = await routing;
    if (!introduction) return router.answer(request, signal);
    return {
      protocolVersion: agreeOnVersion(introduction.protocolVersion),
      capabilities: CAPABILITIES,
      serverInfo: HUB_INFO,
    };
  }

  const client: Peer = new Peer({
    onRequest(request, signal) {
      const result = answer(request, signal).finally(() => unanswered.delete(result));
      unanswered.add(result);
      return result;
    },
    onNotification(notification) {
      if (notification.method !== 'notifications/initialized') {
        routing?.then(
          (router) => router.broadcast(notification),
          () => {},
        );
      }
    },
  });
  const transport = new StreamTransport(input, output, () => log('A line from the client is not JSON-RPC.'));
  await client.connect(transport);

  void transport.ended.then(() => client.stopAsking());
  const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
  await Promise.race([
    stopped,
    transport.ended
      .then(nextTurn)
      .then(() => Promise.allSettled(unanswered))
      .then(nextTurn),
  ]);
  await routing?.then(
    (router) => router.close(),
    () => {},
  );
}
