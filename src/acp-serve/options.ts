export const THINKING_LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'] as const;
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

export interface ModelFlags {
  provider?: string | undefined;
  model?: string | undefined;
  baseUrl?: string | undefined;
  apiKey?: string | undefined;
  contextWindow?: number | undefined;
}

export interface AgentOptions extends ModelFlags {
  directory: string;
  thinking: ThinkingLevel;
  skipPermissions: boolean;
  readOnly: boolean;
}
