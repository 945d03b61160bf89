import { Console } from 'node:console';
import { findProvider } from '../../acp-serve/models/providers.ts';
import type { ModelFlags, ThinkingLevel } from '../../acp-serve/options.ts';
import { serveAgent } from '../../acp-serve/serve.ts';
import { note } from '../terminal.ts';

interface ServeFlags extends ModelFlags {
  thinking: ThinkingLevel;
  yolo?: boolean;
  dangerouslySkipPermissions?: boolean;
  readOnly?: boolean;
}

export async function acpServe({
  yolo,
  dangerouslySkipPermissions,
  readOnly = false,
  ...flags
}: ServeFlags): Promise<void> {
  if (flags.provider) findProvider(flags.provider.trim().toLowerCase());
  if (process.stdin.isTTY) {
    note('This speaks ACP on stdin. To use it: thunderbolt acp --transport iroh -- thunderbolt acp serve');
  }
  // stdout is the protocol, whatever a library has to say.
  globalThis.console = new Console(process.stderr);
  const skipPermissions = Boolean(yolo || dangerouslySkipPermissions);
  await serveAgent({ ...flags, directory: process.cwd(), skipPermissions, readOnly }, process.stdin, process.stdout);
}
