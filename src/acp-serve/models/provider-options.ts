import type { JSONObject, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ThinkingLevel } from '../options.ts';
import { CHAT } from './adapter.ts';
import type { ModelSettings } from './settings.ts';

// Each protocol's way to say how hard to think and what to cache. A level that a model lacks becomes its nearest.

const BUDGETS: Record<ThinkingLevel, number> = {
  off: 0,
  minimal: 1024,
  low: 4096,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
};
const EFFORTS: Record<ThinkingLevel, string> = {
  off: 'low',
  minimal: 'low',
  low: 'low',
  medium: 'medium',
  high: 'high',
  xhigh: 'high',
};
export const EPHEMERAL = { type: 'ephemeral' };

function anthropicThinking(model: string, level: ThinkingLevel): JSONObject {
  if (level === 'off') return {};
  const takesBudget = !model.startsWith('claude-') || /^claude-(?:3|\w+-4(?:-[0-5])?(?:-\d{8})?$)/.test(model);
  if (takesBudget) return { thinking: { type: 'enabled', budgetTokens: BUDGETS[level] } };
  const effort = level === 'xhigh' && !model.includes('-4-6') ? level : EFFORTS[level];
  return { thinking: { type: 'adaptive', display: 'summarized' }, effort };
}

function responsesThinking(level: ThinkingLevel): JSONObject {
  if (level === 'off') return { reasoningEffort: 'none' };
  return { reasoningEffort: level === 'xhigh' ? level : EFFORTS[level], reasoningSummary: 'auto' };
}

function geminiThinking(model: string, level: ThinkingLevel): JSONObject {
  const amount = model.startsWith('gemini-2') ? { thinkingBudget: BUDGETS[level] } : { thinkingLevel: EFFORTS[level] };
  return { thinkingConfig: { ...amount, includeThoughts: level !== 'off' } };
}

function chatThinking({ provider }: ModelSettings, level: ThinkingLevel): JSONObject {
  if (provider.thinking === 'switch') return { thinking: { type: level === 'off' ? 'disabled' : 'enabled' } };
  if (provider.thinking === 'openrouter') return { reasoning: { effort: level === 'off' ? 'none' : level } };
  return provider.thinking === 'effort' && level !== 'off' ? { reasoningEffort: EFFORTS[level] } : {};
}

/** The provider's own request options. Without a level, they leave thinking at the provider's default. */
export function providerOptions(
  settings: ModelSettings,
  level: ThinkingLevel | undefined,
  cacheKey: string,
): SharedV3ProviderOptions {
  const { provider, providerName, model } = settings;
  switch (provider.protocol) {
    case 'anthropic':
      return { anthropic: level ? anthropicThinking(model, level) : {} };
    case 'responses':
      // Each request carries the whole history, so the provider need not store it.
      return { openai: { store: false, promptCacheKey: cacheKey, ...(level && responsesThinking(level)) } };
    case 'gemini':
      return { google: level ? geminiThinking(model, level) : {} };
    case 'chat': {
      const caching =
        providerName === 'openrouter' && model.startsWith('anthropic/') ? { cache_control: EPHEMERAL } : {};
      return { [CHAT]: { ...caching, ...(level && chatThinking(settings, level)) } };
    }
  }
}
