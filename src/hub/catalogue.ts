import { shellWords } from '../base/text.ts';
import type { Params } from './peer.ts';
import { type Ruling, ruleOn } from './rules.ts';
import { LISTS, type ListKind, type Upstream } from './servers/upstream.ts';
import { exposedName } from './tool-names.ts';

/** Which server a tool, prompt or resource belongs to. */
export interface ItemRoute {
  upstream: Upstream;
  /** The server's own name or URI for the item. */
  original: string;
  /** As the client sees it. */
  item: Params;
  ruling: Ruling;
}

interface Merged {
  sources: (readonly Params[] | undefined)[];
  routes: Map<string, ItemRoute>;
}

function mayOwn({ server }: Upstream, name: string): boolean {
  return !server.entry.prefix || name.startsWith(`${server.entry.prefix}__`);
}

/** The servers' lists as one, and the way back from each item to its server. */
export class Catalogue {
  private readonly merged = new Map<ListKind, Merged>();
  private readonly reported = new Set<string>();

  constructor(
    private readonly upstreams: readonly Upstream[],
    private readonly log: (text: string) => void,
  ) {}

  async list(kind: ListKind): Promise<Params[]> {
    await Promise.all(this.upstreams.map((upstream) => upstream.refresh(kind)));
    return [...this.routes(kind).values()]
      .filter(({ upstream }) => !upstream.supervisor.isPaused)
      .map(({ item }) => item);
  }

  /** Starts only the servers that could have the item, and only if those that come first have not been asked yet. */
  async find(kind: ListKind, key: string): Promise<ItemRoute | undefined> {
    const candidates = this.upstreams.filter((upstream) => LISTS[kind].key !== 'name' || mayOwn(upstream, key));
    const known = this.routes(kind).get(key);
    if (known && candidates.every((upstream) => upstream.items(kind))) return known;
    await Promise.all(candidates.map((upstream) => upstream.refresh(kind)));
    return this.routes(kind).get(key);
  }

  routes(kind: ListKind): Map<string, ItemRoute> {
    const sources = this.upstreams.map((upstream) => upstream.items(kind));
    let merged = this.merged.get(kind);
    if (!merged || sources.some((items, index) => items !== merged?.sources[index])) {
      merged = { sources, routes: this.merge(kind) };
      this.merged.set(kind, merged);
    }
    return merged.routes;
  }

  private merge(kind: ListKind): Map<string, ItemRoute> {
    const { key } = LISTS[kind];
    const routes = new Map<string, ItemRoute>();
    for (const upstream of this.upstreams) {
      const { prefix } = upstream.server.entry;
      for (const item of upstream.items(kind) ?? []) {
        const original = item[key] as string;
        const exposed =
          kind === 'tools'
            ? exposedName(prefix, original)
            : key === 'name' && prefix
              ? `${prefix}__${original}`
              : original;
        const ruling = kind === 'tools' ? ruleOn(upstream.server, [original, exposed]) : 'allow';
        if (ruling === 'deny') continue;
        const first = routes.get(exposed);
        if (first) this.reportClash(kind, exposed, first.upstream, upstream);
        else routes.set(exposed, { upstream, original, ruling, item: { ...item, [key]: exposed } });
      }
    }
    return routes;
  }

  private reportClash(kind: ListKind, name: string, ...both: Upstream[]): void {
    const [winner = '', loser = ''] = both.map(({ server }) => server.entry.name);
    const clash = JSON.stringify([kind, winner, loser]);
    if (this.reported.has(clash)) return;
    this.reported.add(clash);
    const remedy =
      LISTS[kind].key === 'name'
        ? ` To have both: ${shellWords(['thunderbolt', 'mcp', 'set', loser, '--prefix'])} <prefix>`
        : '';
    this.log(
      `"${winner}" and "${loser}" share names of ${kind}, such as "${name}". Those of "${winner}" are used.${remedy}`,
    );
  }
}
