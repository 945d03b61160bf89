import { UserError } from '../base/errors.ts';
import { printable, shellWords } from '../base/text.ts';
import type { ItemRoute } from './catalogue.ts';
import { limits } from './limits.ts';
import type { Params, Peer } from './peer.ts';
import { matchingRules } from './rules.ts';

const SCHEMA = {
  type: 'object',
  properties: {
    allow: {
      type: 'string',
      title: 'Allow',
      enum: ['once', 'session'],
      enumNames: ['Once', 'For this session'],
      default: 'once',
    },
  },
};

function canBeAsked(capabilities: unknown): boolean {
  const { elicitation } = Object(capabilities) as { elicitation?: Params };
  return Boolean(elicitation && (elicitation.form || !elicitation.url));
}

/** Ask beats allow, so it is the ask rules themselves that have to become allow rules. */
function commandToAllow({ upstream: { server }, original, item }: ItemRoute): string {
  const rules = matchingRules(server.entry.ask, [original, `${item.name}`]);
  const options = (rules.length > 0 ? rules : [original]).flatMap((glob) => ['--allow', glob]);
  return `\`${shellWords(['thunderbolt', 'mcp', 'set', server.entry.name, ...options])}\`${server.project ? " in the project's folder" : ''}`;
}

/** Puts calls under an ask rule to the user. */
export class Approvals {
  private readonly forSession = new Set<string>();

  constructor(
    private readonly client: Peer,
    private readonly capabilities: unknown,
  ) {}

  /** Throws unless the call may go ahead. */
  async require(route: ItemRoute, input: unknown, signal: AbortSignal): Promise<void> {
    const { name } = route.upstream.server.entry;
    const key = JSON.stringify([name, route.original]);
    if (route.ruling === 'allow' || this.forSession.has(key)) return;
    if (!canBeAsked(this.capabilities)) {
      throw new UserError(
        `${route.item.name} needs the user's approval, and this client cannot ask for it.`,
        `To allow it, run ${commandToAllow(route)} on the host, and connect again. Tools under no rule are then denied.`,
      );
    }
    const shown = JSON.stringify(input ?? {}, null, 2)
      .split('\n')
      .map(printable)
      .join('\n');
    const params = {
      message: `Call ${printable(route.original)} on the server "${name}"?\n\n${shown}`,
      requestedSchema: SCHEMA,
    };
    const answer = await this.client
      .ask({ method: 'elicitation/create', params }, limits.question, signal)
      .catch((): Params => ({}));
    const { allow = 'once' } = Object(answer.content) as Params;
    if (answer.action !== 'accept' || (allow !== 'once' && allow !== 'session')) {
      throw new UserError('The user did not approve this call.', 'It was not made.');
    }
    if (allow === 'session') this.forSession.add(key);
  }
}
