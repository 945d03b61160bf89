import { findHubServers, type HubSelection } from '../../hub/selection.ts';
import { serveHub } from '../../hub/serve.ts';
import { stopSignal } from '../signals.ts';
import { note } from '../terminal.ts';

export async function mcpServe(flags: HubSelection): Promise<void> {
  if (process.stdin.isTTY) note('This speaks MCP on stdin. To use it from the app: thunderbolt mcp --transport iroh');
  await serveHub(
    { findServers: () => findHubServers(flags), log: note, stopped: stopSignal() },
    process.stdin,
    process.stdout,
  );
}
