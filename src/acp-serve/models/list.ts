import { UserError } from '../../base/errors.ts';
import { fetchWithoutRedirects, networkProblem } from '../../base/http.ts';
import { readBytes, writePrivate } from '../../state/files.ts';
import { statePath } from '../../state/paths.ts';
import { limits } from '../limits.ts';
import { type ModelChoice, OAUTH_VARIABLE } from './settings.ts';

interface Listed {
  id?: string;
  name?: string;
  supportedGenerationMethods?: string[];
}

export const OAUTH_HEADERS = { 'anthropic-beta': 'oauth-2025-04-20' };

const cachePath = ({ providerName }: ModelChoice): string => statePath('cache', `models-${providerName}`);

function listRequest({ provider, key }: ModelChoice): { query: string; headers: Record<string, string> } {
  const bearer: Record<string, string> = key ? { authorization: `Bearer ${key.value}` } : {};
  if (provider.protocol === 'gemini') {
    return { query: '?pageSize=1000', headers: { 'x-goog-api-key': key?.value ?? '' } };
  }
  if (provider.protocol !== 'anthropic') return { query: '', headers: bearer };
  const credential: Record<string, string> =
    key?.source === OAUTH_VARIABLE ? { ...bearer, ...OAUTH_HEADERS } : { 'x-api-key': key?.value ?? '' };
  return { query: '?limit=1000', headers: { ...credential, 'anthropic-version': '2023-06-01' } };
}

async function requestList(choice: ModelChoice): Promise<string[]> {
  const { query, headers } = listRequest(choice);
  const signal = AbortSignal.timeout(limits.model.list);
  const response = await fetchWithoutRedirects(`${choice.baseUrl}/models${query}`, { headers, signal });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const body = (await response.json()) as Listed[] | { data?: Listed[]; models?: Listed[] };
  return (Array.isArray(body) ? body : (body.data ?? body.models ?? []))
    .filter(({ supportedGenerationMethods: methods }) => methods?.includes('generateContent') ?? true)
    .flatMap(({ id, name }) => id ?? name?.replace(/^models\//, '') ?? [])
    .filter((id) => /^\S+$/.test(id));
}

/** Asks the provider for its models, and remembers the answer. */
export async function listModels(choice: ModelChoice): Promise<string[]> {
  const models = await requestList(choice).catch((error) => {
    throw new UserError(
      `${choice.providerName} did not list its models (${networkProblem(error)}).`,
      'Check the key and address.',
    );
  });
  await writePrivate(cachePath(choice), [choice.baseUrl, ...models].join('\n'));
  return models;
}

/** The list as last fetched, so that opening a session never waits on the network. A damaged cache is just a miss. */
export function rememberedModels(choice: ModelChoice): string[] {
  const [baseUrl, ...models] = readBytes(cachePath(choice))?.toString().split('\n') ?? [];
  return baseUrl === choice.baseUrl ? models : [];
}

/** Throws if the provider lists its models and this is not among them. */
export async function requireListed(choice: ModelChoice, model: string): Promise<void> {
  if (rememberedModels(choice).includes(model)) return;
  const models = await listModels(choice).catch((): string[] => []);
  // Providers also take aliases that they do not list: an id without its date, or without ":latest".
  const isListed = models.some((id) => id === model || id.replace(/-\d{8}$|:latest$/, '') === model);
  if (models.length === 0 || isListed) return;
  throw new UserError(
    `${choice.providerName} has no model "${model}".`,
    `It offers: ${models.slice(0, 100).join(', ')}.`,
  );
}
