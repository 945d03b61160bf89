import { expect, test } from 'vitest';
import { maskCommand } from '../../src/base/secrets.ts';

test.each([
  ['--api-key|hunter2|--port|80', '--api-key|***|--port|80'],
  ['--token=two words', '--token=***'],
  ['env|GITHUB_TOKEN=abc|MODE=fast', 'env|GITHUB_TOKEN=***|MODE=fast'],
  ['--header|Authorization: Bearer abc', '--header|Authorization: ***'],
  ['--header=X-Api-Key: abc', '--header=X-Api-Key: ***'],
  ['postgres://me:p@ss@db/app', 'postgres://me:***@db/app'],
  ['https://host/mcp?user=me&access_token=abc&x=1', 'https://host/mcp?user=me&access_token=***&x=1'],
  ['--config|{"apiKey":"xyz","mode":"fast"}', '--config|{"apiKey":"***","mode":"fast"}'],
  ['sh|-c|server --password hunter2 --quiet', 'sh|-c|server --password *** --quiet'],
  ['-u|me:pw|{"password": "two words"}', '-u|me:***|{"password": "***"}'],
  ['server|sk-abcdefghijklmnop', 'server|***'],
  ['--token-file|/run/token|--no-auth|--quiet', '--token-file|/run/token|--no-auth|--quiet'],
])('%s', (command, masked) => {
  expect(maskCommand(command.split('|')).join('|')).toBe(masked);
});
