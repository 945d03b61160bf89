import { UserError } from '../../base/errors.ts';

export interface Provider {
  protocol: 'anthropic' | 'responses' | 'gemini' | 'chat';
  keyVariable: string;
  baseUrl?: string;
  model?: string;
  /** The default model's context window, in tokens. */
  window?: number;
  maxOutputTokens?: number;
  /** How a chat-completions provider takes a thinking level, if it does. */
  thinking?: 'effort' | 'switch' | 'openrouter';
  /** Most chat-completions providers refuse their own reasoning in the history; these want it. */
  wantsReasoningBack?: boolean;
  /** Refuses a user's message straight after a tool's result. */
  wantsReplyAfterTool?: boolean;
}

export const DEFAULT_PROVIDER = 'anthropic';
export const CUSTOM_PROVIDER = 'openai-compat';

/** Model ids go stale within months. This table is the only place that names any. */
// biome-ignore format: one provider a row
export const PROVIDERS: Record<string, Provider> = {
  anthropic: { protocol: 'anthropic', keyVariable: 'ANTHROPIC_API_KEY', baseUrl: 'https://api.anthropic.com/v1', model: 'claude-opus-4-8', window: 1_000_000 },
  openai: { protocol: 'responses', keyVariable: 'OPENAI_API_KEY', baseUrl: 'https://api.openai.com/v1', model: 'gpt-5.6-sol', window: 272_000 },
  google: { protocol: 'gemini', keyVariable: 'GEMINI_API_KEY', baseUrl: 'https://generativelanguage.googleapis.com/v1beta', model: 'gemini-3.1-pro-preview', window: 1_000_000 },
  minimax: { protocol: 'anthropic', keyVariable: 'MINIMAX_API_KEY', baseUrl: 'https://api.minimax.io/anthropic/v1', model: 'MiniMax-M3', window: 1_000_000, maxOutputTokens: 32_000 },
  xai: { protocol: 'chat', keyVariable: 'XAI_API_KEY', baseUrl: 'https://api.x.ai/v1', model: 'grok-4.7', window: 500_000, thinking: 'effort' },
  deepseek: { protocol: 'chat', keyVariable: 'DEEPSEEK_API_KEY', baseUrl: 'https://api.deepseek.com', model: 'deepseek-v4-pro', window: 1_000_000, thinking: 'switch', wantsReasoningBack: true },
  zai: { protocol: 'chat', keyVariable: 'ZAI_API_KEY', baseUrl: 'https://api.z.ai/api/coding/paas/v4', model: 'glm-5.4', window: 1_000_000, thinking: 'switch', wantsReasoningBack: true },
  mistral: { protocol: 'chat', keyVariable: 'MISTRAL_API_KEY', baseUrl: 'https://api.mistral.ai/v1', model: 'mistral-medium-latest', window: 262_000, wantsReplyAfterTool: true },
  groq: { protocol: 'chat', keyVariable: 'GROQ_API_KEY', baseUrl: 'https://api.groq.com/openai/v1', model: 'openai/gpt-oss-120b', window: 131_000, thinking: 'effort' },
  openrouter: { protocol: 'chat', keyVariable: 'OPENROUTER_API_KEY', baseUrl: 'https://openrouter.ai/api/v1', model: 'anthropic/claude-opus-4.8', window: 1_000_000, thinking: 'openrouter' },
  moonshotai: { protocol: 'chat', keyVariable: 'MOONSHOT_API_KEY', baseUrl: 'https://api.moonshot.ai/v1', model: 'kimi-k2.7-code', window: 262_000, wantsReasoningBack: true },
  cerebras: { protocol: 'chat', keyVariable: 'CEREBRAS_API_KEY', baseUrl: 'https://api.cerebras.ai/v1', model: 'gpt-oss-120b', window: 131_000, thinking: 'effort' },
  together: { protocol: 'chat', keyVariable: 'TOGETHER_API_KEY', baseUrl: 'https://api.together.ai/v1', model: 'moonshotai/Kimi-K3', window: 1_000_000, thinking: 'effort' },
  fireworks: { protocol: 'chat', keyVariable: 'FIREWORKS_API_KEY', baseUrl: 'https://api.fireworks.ai/inference/v1', model: 'accounts/fireworks/routers/deepseek-flash-latest', window: 1_000_000, thinking: 'effort', wantsReasoningBack: true },
  [CUSTOM_PROVIDER]: { protocol: 'chat', keyVariable: 'THUNDERBOLT_OPENAI_COMPAT_KEY', thinking: 'effort' },
};

export function findProvider(name: string): Provider {
  const provider = Object.hasOwn(PROVIDERS, name) ? PROVIDERS[name] : undefined;
  if (provider) return provider;
  throw new UserError(`There is no provider "${name}".`, `Choose one of: ${Object.keys(PROVIDERS).join(', ')}.`);
}
