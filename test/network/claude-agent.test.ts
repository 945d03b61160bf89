import { join } from 'node:path';
import { describe, vi } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { testComingBack } from '../support/coming-back.ts';
import { withModel } from '../support/kept-agents.ts';
import { scratchFolder } from '../support/machine.ts';
import { call } from '../support/model.ts';
import { has } from '../support/tools.ts';
// Refuses to load where there is a way out of this machine.
import './network.ts';

// The app's client logs each notification that it does not know, and this agent sends several on every connection.
vi.spyOn(console, 'error').mockImplementation(() => {});

async function claudeAgent() {
  const agent = await withModel((workspace) => ({
    read: (name) => call('Read', { file_path: join(workspace, name) }),
    write: (name, content) => call('Write', { file_path: join(workspace, name), content }),
  }));
  const home = scratchFolder();
  // Left to itself, it writes in the workspace without asking.
  putFiles(home, { '.claude/settings.json': JSON.stringify({ permissions: { defaultMode: 'default' } }) });
  const env = {
    HOME: home,
    CLAUDE_CONFIG_DIR: join(home, '.claude'),
    CLAUDE_CODE_TMPDIR: home,
    TMPDIR: home,
    ANTHROPIC_BASE_URL: new URL(agent.model.baseUrl).origin,
    ANTHROPIC_API_KEY: 'test-key-123',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_TELEMETRY: '1',
  };
  return { ...agent, command: ['claude-agent-acp'], env };
}

describe.runIf(has('claude-agent-acp'))('claude-agent-acp', () => testComingBack(claudeAgent));
