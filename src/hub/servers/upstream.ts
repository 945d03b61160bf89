import { isDeepStrictEqual } from 'node:util';
import { errorMessage } from '../../base/errors.ts';
import { within } from '../../base/wait.ts';
import { limits } from '../limits.ts';
import { METHOD_NOT_FOUND, type MethodCall, type Params, RpcError, TimedOut } from '../peer.ts';
import type { Server } from '../registry/available.ts';
import type { Connection, ConnectOptions } from './connection.ts';
import { Supervisor } from './supervisor.ts';

/** Each list's method, the capability that offers it, and the member that identifies its items. */
export const LISTS = {
  tools: { method: 'tools/list', capability: 'tools', key: 'name' },
  prompts: { method: 'prompts/list', capability: 'prompts', key: 'name' },
  resources: { method: 'resources/list', capability: 'resources', key: 'uri' },
  resourceTemplates: { method: 'resources/templates/list', capability: 'resources', key: 'uriTemplate' },
} as const;

export type ListKind = keyof typeof LISTS;
export const LIST_KINDS = Object.keys(LISTS) as ListKind[];

export interface UpstreamOptions extends Omit<ConnectOptions, 'onOutput'> {
  /** The list is no longer what the client was last given. */
  onListChanged(kind: ListKind): void;
  log(text: string): void;
}

interface Listing {
  items: Params[];
  isFresh: boolean;
  loading?: { done: Promise<void>; deadline: number; isLate: boolean } | undefined;
}

/** A server as the hub sees it across restarts: its lists, and what the client has asked of it for the session. */
export class Upstream {
  readonly supervisor: Supervisor;
  private readonly listings = new Map<ListKind, Listing>();
  /** Subscriptions and the log level, which a new run has to be told again. */
  private readonly standing = new Map<string, MethodCall>();

  constructor(
    readonly server: Server,
    private readonly options: UpstreamOptions,
  ) {
    this.supervisor = new Supervisor(server, {
      ...options,
      onOutput: options.log,
      onNotification: (notification) => this.hear(notification),
      onReady: (connection) => this.restoreAfterStart(connection),
      onPause: () => this.invalidate([...this.listings.keys()]),
    });
  }

  /** The last list that the server gave. The array is replaced whenever it changes. */
  items(kind: ListKind): readonly Params[] | undefined {
    return this.listings.get(kind)?.items;
  }

  /** Brings a list up to date, but waits only so long. A list that comes later is announced. */
  async refresh(kind: ListKind): Promise<void> {
    const listing = this.listings.get(kind) ?? { items: [], isFresh: false };
    this.listings.set(kind, listing);
    if ((listing.isFresh && !listing.loading) || this.supervisor.isPaused) return;
    listing.loading ??= { done: this.load(kind, listing), deadline: performance.now() + limits.list, isLate: false };
    const { loading } = listing;
    await within(Math.max(0, loading.deadline - performance.now()), loading.done);
    if (listing.loading !== loading || loading.isLate) return;
    loading.isLate = true;
    this.options.log(`slow to list its ${kind}; it joins when it is ready`);
  }

  /** Notes a request whose effect lasts, or with no request, that its effect has ended. */
  remember(key: string, request?: MethodCall): void {
    if (request) this.standing.set(key, request);
    else this.standing.delete(key);
  }

  /** All pages. Throws if the server cannot be had. */
  async fetchList(kind: ListKind): Promise<Params[]> {
    const { method, capability, key } = LISTS[kind];
    const items: Params[] = [];
    if (!(await this.supervisor.connect()).capabilities[capability]) return items;
    const cursors = new Set<unknown>();
    for (let cursor: unknown; !cursors.has(cursor) && cursors.size < limits.pages; ) {
      cursors.add(cursor);
      const page = await this.supervisor.ask({ method, params: cursor === undefined ? {} : { cursor } });
      for (const item of Array.isArray(page[kind]) ? page[kind] : []) {
        if (typeof item?.[key] === 'string') items.push(item);
      }
      cursor = page.nextCursor || undefined;
    }
    return items;
  }

  private async load(kind: ListKind, listing: Listing): Promise<void> {
    try {
      const { capabilities } = await this.supervisor.connect();
      // Set first, so that a change announced while we ask undoes it. A server that announces none is asked each time.
      listing.isFresh = Boolean(capabilities[LISTS[kind].capability]?.listChanged);
      const items = await this.fetchList(kind);
      if (isDeepStrictEqual(items, listing.items)) return;
      listing.items = items;
      if (listing.loading?.isLate) this.options.onListChanged(kind);
    } catch (error) {
      listing.isFresh = false;
      const isRefusal = error instanceof TimedOut || (error instanceof RpcError && error.code !== METHOD_NOT_FOUND);
      if (isRefusal) this.options.log(`could not list its ${kind}: ${errorMessage(error)}`);
    } finally {
      listing.loading = undefined;
    }
  }

  private hear(notification: MethodCall): void {
    const changed = LIST_KINDS.filter(
      (kind) => notification.method === `notifications/${LISTS[kind].capability}/list_changed`,
    );
    if (changed.length > 0) this.invalidate(changed);
    else this.options.onNotification(notification);
  }

  private invalidate(kinds: readonly ListKind[]): void {
    for (const kind of kinds) {
      const listing = this.listings.get(kind);
      if (!listing) continue;
      listing.isFresh = false;
      // A list that is on its way may already be out of date, so the client should ask again after it.
      void (listing.loading?.done ?? Promise.resolve()).then(() => this.options.onListChanged(kind));
    }
  }

  private restoreAfterStart(connection: Connection): void {
    for (const request of this.standing.values()) connection.ask(request, limits.ping).catch(() => {});
    this.invalidate([...this.listings].flatMap(([kind, { loading }]) => (loading ? [] : kind)));
  }
}
