import { version } from '../../package.json';
import { UserError } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { formatDuration } from '../base/units.ts';
import { within } from '../base/wait.ts';
import { messageOf } from '../messages/compose.ts';
import type { Channel, Protocol } from '../transports/channel.ts';

export interface Offer {
  protocol: Protocol;
  name: string | undefined;
  tools?: string[];
}

/** As much of an MCP or ACP result as the probe looks at. */
interface Result {
  protocolVersion?: unknown;
  serverInfo?: { name?: string };
  agentInfo?: { name?: string };
  capabilities?: { tools?: object };
  tools?: { name: string }[];
  nextCursor?: string;
}

const CLIENT = { name: 'thunderbolt doctor', version };
const STATELESS = {
  _meta: {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': CLIENT,
    'io.modelcontextprotocol/clientCapabilities': {},
  },
};

/** The smallest client that can ask what is behind a bridge. */
export class Probe {
  private readonly batches;
  private lastId = 0;
  private lastError = 'it is neither an MCP server nor an ACP agent.';

  constructor(private readonly channel: Channel) {
    this.batches = channel.messages[Symbol.asyncIterator]();
  }

  /** Tries the protocols in order. A WebSocket URL does not say which it is. */
  async identify(protocols: readonly Protocol[]): Promise<Offer> {
    for (const protocol of protocols) {
      const offer = await (protocol === 'mcp' ? this.asMcp() : this.asAcp());
      if (offer) return offer;
    }
    const tools = protocols.includes('mcp') ? await this.listTools(STATELESS) : undefined;
    if (tools) return { protocol: 'mcp', name: undefined, tools };
    throw new UserError(`The bridge works, but its command does not: ${this.lastError}`, "See the bridge's log.");
  }

  private async asAcp(): Promise<Offer | undefined> {
    const result = await this.request('initialize', { protocolVersion: 1, clientCapabilities: {}, clientInfo: CLIENT });
    return result && { protocol: 'acp', name: result.agentInfo?.name };
  }

  private async asMcp(): Promise<Offer | undefined> {
    const result = await this.request('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: {},
      clientInfo: CLIENT,
    });
    if (typeof result?.protocolVersion !== 'string') return undefined;
    await this.send({ method: 'notifications/initialized' });
    const tools = result.capabilities?.tools ? await this.listTools({}) : [];
    return tools && { protocol: 'mcp', name: result.serverInfo?.name, tools };
  }

  private async listTools(params: object): Promise<string[] | undefined> {
    const names: string[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || (cursor && pages < limits.doctor.pages); pages++) {
      const page = await this.request('tools/list', { ...params, cursor });
      if (!Array.isArray(page?.tools)) return undefined;
      names.push(...page.tools.map((tool) => `${tool?.name}`));
      cursor = page.nextCursor;
    }
    return names;
  }

  private send(message: object): Promise<void> {
    return this.channel.send([messageOf(JSON.stringify({ jsonrpc: '2.0', ...message }))]);
  }

  /** `undefined` for an error, or a connection that has ended. */
  private async request(method: string, params: object): Promise<Result | undefined> {
    await this.send({ id: ++this.lastId, method, params });
    const reply = await within(limits.doctor.reply, this.awaitReply());
    if (!reply) {
      throw new UserError(`No reply to ${method} in ${formatDuration(limits.doctor.reply)}.`, "See the bridge's log.");
    }
    this.lastError = reply.error?.message ?? this.lastError;
    return reply.result;
  }

  private async awaitReply(): Promise<{ result?: Result; error?: { message?: string } }> {
    for (let batch = await this.batches.next(); !batch.done; batch = await this.batches.next()) {
      const reply = batch.value.find(
        ({ fault, envelopes: [first] }) => !fault && first?.kind === 'response' && first.id === `${this.lastId}`,
      );
      if (reply) return JSON.parse(reply.bytes.toString());
    }
    return {};
  }
}
