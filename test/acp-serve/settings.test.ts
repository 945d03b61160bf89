import { expect, test } from 'vitest';
import { PROVIDERS } from '../../src/acp-serve/models/providers.ts';
import { chooseModel, requireComplete } from '../../src/acp-serve/models/settings.ts';

const GATEWAY = 'https://gateway.example/v1';
const env = { ANTHROPIC_API_KEY: 'env', OPENAI_API_KEY: 'env-openai' };

test.each([
  ['the flag first', { apiKey: 'flag' }, { apiKey: 'saved' }, env, 'flag'],
  ['then the environment', {}, { apiKey: 'saved' }, env, 'env'],
  ['an OAuth token before a key', {}, {}, { ...env, ANTHROPIC_OAUTH_TOKEN: 'oauth' }, 'oauth'],
  ['then the saved key', {}, { apiKey: 'saved' }, { ANTHROPIC_API_KEY: ' ' }, 'saved'],
  ["not another provider's saved key", { provider: 'groq' }, { provider: 'xai', apiKey: 'saved' }, env, undefined],
  ['not a saved key at another address', { baseUrl: GATEWAY }, { apiKey: 'saved' }, {}, undefined],
  [
    'a saved key at its address, however spelled',
    { baseUrl: `${GATEWAY}/` },
    { baseUrl: GATEWAY, apiKey: 'saved' },
    env,
    'saved',
  ],
  [
    "no other provider's variable for openai-compat",
    { provider: 'openai-compat', baseUrl: GATEWAY },
    {},
    env,
    undefined,
  ],
  ['no variable for an address that was named alone', { baseUrl: GATEWAY }, {}, env, undefined],
  [
    'the variable for an address named with its provider',
    { provider: 'openai', baseUrl: GATEWAY },
    {},
    env,
    'env-openai',
  ],
])('the key: %s', (_, flags, config, environment, key) => {
  expect(chooseModel(flags, config, environment).key?.value).toBe(key);
});

test('every provider but openai-compat needs nothing but its key variable', () => {
  for (const [provider, { keyVariable }] of Object.entries(PROVIDERS)) {
    const complete = () =>
      requireComplete(
        chooseModel({ provider }, { model: 'saved for another', provider: 'other' }, { [keyVariable]: 'key' }),
      );
    if (provider === 'openai-compat') expect(complete).toThrow('--base-url and --model');
    else
      expect(complete()).toMatchObject({ model: PROVIDERS[provider].model, baseUrl: expect.stringMatching(/^https:/) });
  }
});
