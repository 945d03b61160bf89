import type { LanguageModelV3 } from '@ai-sdk/provider';
import { fetchWithoutRedirects } from '../../base/http.ts';
import { OAUTH_HEADERS } from './list.ts';
import { type ModelSettings, OAUTH_VARIABLE } from './settings.ts';

/** The name under which a chat-completions adapter looks for its options. */
export const CHAT = 'chat';

/** Loads only the AI SDK adapter that the provider needs. */
export async function loadAdapter({ provider, baseUrl, model, key }: ModelSettings): Promise<LanguageModelV3> {
  const shared = { baseURL: baseUrl, fetch: fetchWithoutRedirects };
  const apiKey = key?.value;
  switch (provider.protocol) {
    case 'anthropic': {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      const credential = key?.source === OAUTH_VARIABLE ? { authToken: apiKey, headers: OAUTH_HEADERS } : { apiKey };
      return createAnthropic({ ...shared, ...credential })(model);
    }
    case 'responses':
      return (await import('@ai-sdk/openai')).createOpenAI({ ...shared, apiKey }).responses(model);
    case 'gemini':
      return (await import('@ai-sdk/google')).createGoogleGenerativeAI({ ...shared, apiKey })(model);
    case 'chat': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return createOpenAICompatible({ ...shared, apiKey, name: CHAT, includeUsage: true })(model);
    }
  }
}
