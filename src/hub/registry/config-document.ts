import { stripComments } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import { UserError } from '../../base/errors.ts';
import { isTable, type Table } from './config-variables.ts';
import { parseJsonDocument } from './jsonc.ts';

type NamedServer = [name: unknown, server: unknown];

function parseDocument(text: string, source: string): unknown {
  const start = stripComments(text).trimStart();
  // READMEs often show a block without the braces around it.
  if (/^"\w+"\s*:/.test(start)) return parseJsonDocument(`{${text}\n}`, source).value;
  if (start.startsWith('{') || /\.jsonc?$/i.test(source)) return parseJsonDocument(text, source).value;
  try {
    return structuredClone(parseToml(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // Only the message's first line is used: the rest quotes the file, which may hold secrets.
    const [problem] = error.message.split('\n');
    throw new UserError(
      `${source}, line ${error.line}, column ${error.column}: ${problem}.`,
      'It must be JSON or TOML, in UTF-8.',
    );
  }
}

function serversOf(block: unknown): NamedServer[] {
  return Array.isArray(block) ? block.map((server) => [server?.name, server]) : Object.entries(Object(block));
}

/** The servers of an `mcpServers` block, of VS Code's `servers`, or of TOML tables, as they are written. */
export function findServers(text: string, source: string): NamedServer[] {
  const document = parseDocument(text, source);
  const { mcpServers, servers, mcp_servers, mcp }: Table = isTable(document) ? document : {};
  const blocks = [mcpServers, servers, mcp_servers, isTable(mcp) && mcp.servers].filter(Boolean);
  if (blocks.length > 0) return blocks.flatMap(serversOf);
  throw new UserError(`${source} lists no servers.`, 'It needs "mcpServers", "servers" or [[mcp.servers]].');
}
