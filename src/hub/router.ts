import { UserError } from '../base/errors.ts';
import { Approvals } from './approvals.ts';
import { Catalogue, type ItemRoute } from './catalogue.ts';
import { limits } from './limits.ts';
import { INVALID_PARAMS, METHOD_NOT_FOUND, type MethodCall, type Params, type Peer, RpcError } from './peer.ts';
import type { Server } from './registry/available.ts';
import type { ConnectOptions } from './servers/connection.ts';
import { LIST_KINDS, LISTS, type ListKind, Upstream } from './servers/upstream.ts';

const RESOURCE_NOT_FOUND = -32002;

/** Takes one client's requests to the servers that they are for, and the servers' own back to the client. */
export class Router {
  private readonly upstreams: Upstream[];
  private readonly catalogue: Catalogue;
  private readonly approvals: Approvals;
  private readonly taskOwners = new Map<unknown, Upstream>();
  private readonly changedLists = new Set<string>();

  constructor(
    servers: readonly Server[],
    private readonly client: Peer,
    introduction: ConnectOptions['client'],
    log: (text: string) => void,
  ) {
    this.upstreams = servers.map(
      (server) =>
        new Upstream(server, {
          client: introduction,
          onRequest: (request, signal) => client.ask(request, limits.question, signal),
          onNotification: (notification) => void client.tell(notification),
          onListChanged: (kind) => this.announceChange(kind),
          log: (text) => log(`${server.entry.name}: ${text}`),
        }),
    );
    this.catalogue = new Catalogue(this.upstreams, log);
    this.approvals = new Approvals(client, introduction.capabilities);
  }

  async answer({ method, params = {} }: MethodCall, signal: AbortSignal): Promise<Params> {
    const kind = LIST_KINDS.find((each) => LISTS[each].method === method);
    // One page, since not every client asks for a second.
    if (kind) return { [kind]: await this.catalogue.list(kind) };
    const forward = ({ upstream }: Pick<ItemRoute, 'upstream'>, changes?: Params): Promise<Params> =>
      upstream.supervisor.ask({ method, params: { ...params, ...changes } }, signal);
    switch (method) {
      case 'tools/call':
        return this.callTool(params, signal);
      case 'prompts/get': {
        const route = await this.named('prompts', params.name);
        return forward(route, { name: route.original });
      }
      case 'resources/read':
        return this.withResource(params.uri, (upstream) => forward({ upstream }));
      case 'resources/subscribe':
      case 'resources/unsubscribe':
        return this.withResource(params.uri, async (upstream) => {
          const result = await forward({ upstream });
          upstream.remember(`uri ${params.uri}`, method === 'resources/subscribe' ? { method, params } : undefined);
          return result;
        });
      case 'completion/complete': {
        const reference: Params = Object(params.ref);
        if (reference.type !== 'ref/prompt') {
          return this.withResource(reference.uri, (upstream) => forward({ upstream }));
        }
        const route = await this.named('prompts', reference.name);
        return forward(route, { ref: { ...reference, name: route.original } });
      }
      case 'logging/setLevel':
        for (const upstream of this.upstreams) upstream.remember('level', { method, params });
        await this.askRunning('logging', { method, params });
        return {};
      case 'tasks/list':
        return { tasks: (await this.askRunning('tasks', { method })).flatMap(({ tasks }) => tasks ?? []) };
      case 'tasks/get':
      case 'tasks/result':
      case 'tasks/cancel': {
        const upstream = this.taskOwners.get(params.taskId);
        if (!upstream) throw new RpcError(INVALID_PARAMS, 'There is no such task.');
        return forward({ upstream });
      }
      default:
        throw new RpcError(METHOD_NOT_FOUND, 'Method not found');
    }
  }

  /** Passes on what the client says of its roots, or of its progress with a server's request. */
  broadcast(notification: MethodCall): void {
    for (const { supervisor } of this.upstreams) {
      const { connection } = supervisor;
      connection?.ready.then(
        () => connection.tell(notification),
        () => {},
      );
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.upstreams.map(({ supervisor }) => supervisor.close()));
  }

  private async named(kind: 'tools' | 'prompts', name: unknown): Promise<ItemRoute> {
    const route = await this.catalogue.find(kind, `${name}`);
    if (route) return route;
    throw new RpcError(
      INVALID_PARAMS,
      `"${name}" is not among the ${kind}. It may be denied, or its server may be down: see the host's log.`,
    );
  }

  private async callTool(params: Params, signal: AbortSignal): Promise<Params> {
    const route = await this.named('tools', params.name);
    try {
      await this.approvals.require(route, params.arguments, signal);
      const result = await route.upstream.supervisor.ask(
        { method: 'tools/call', params: { ...params, name: route.original } },
        signal,
      );
      if (result.task) this.noteTask(Object(result.task).taskId, route.upstream);
      return result;
    } catch (error) {
      // As a result, so that the model can read it and tell the user.
      if (error instanceof UserError && !params.task) {
        return { isError: true, content: [{ type: 'text', text: error.message }] };
      }
      throw error;
    }
  }

  private noteTask(id: unknown, upstream: Upstream): void {
    const [oldest] = this.taskOwners.keys();
    if (this.taskOwners.set(id, upstream).size > limits.rememberedTasks) this.taskOwners.delete(oldest);
  }

  /** A URI that is in no list, as a link in a tool's result can be, is offered to each server in turn. */
  private async withResource(uri: unknown, use: (upstream: Upstream) => Promise<Params>): Promise<Params> {
    const listed = await this.catalogue.find('resources', `${uri}`);
    if (listed) return use(listed.upstream);
    await this.catalogue.list('resourceTemplates');
    const templates = [...this.catalogue.routes('resourceTemplates').values()];
    const fitting = templates.filter(({ original }) => `${uri}`.startsWith(original.replace(/\{.*/s, '')));
    let failure: unknown = new RpcError(RESOURCE_NOT_FOUND, 'Resource not found', { uri });
    for (const upstream of new Set(
      fitting.length > 0 ? fitting.map((route) => route.upstream) : this.running('resources'),
    )) {
      try {
        return await use(upstream);
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  private running(capability: string): Upstream[] {
    return this.upstreams.filter(({ supervisor }) => supervisor.connection?.capabilities[capability]);
  }

  private async askRunning(capability: string, request: MethodCall): Promise<Params[]> {
    const answers = this.running(capability).map(({ supervisor }) => supervisor.connection?.ask(request, limits.list));
    return (await Promise.all(answers.map((answer) => answer?.catch(() => undefined)))).filter(
      (result) => result !== undefined,
    );
  }

  /** Changes that come together are announced once. */
  private announceChange(kind: ListKind): void {
    const method = `notifications/${LISTS[kind].capability}/list_changed`;
    if (this.changedLists.has(method)) return;
    this.changedLists.add(method);
    setImmediate(() => {
      this.changedLists.delete(method);
      void this.client.tell({ method });
    });
  }
}
