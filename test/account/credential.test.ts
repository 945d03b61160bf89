import { beforeEach, describe, expect, test, vi } from 'vitest';
import { backendForLogin, parseBackend, readCredential, saveSignIn } from '../../src/account/credential.ts';
import { scratchFolder } from '../support/machine.ts';

test.each([
  'http://backend.example',
  'http://localhost.example',
  'http://127.0.0.1.example',
  'ftp://localhost',
  'localhost:8000',
])('no credential goes to %s', (url) => expect(() => parseBackend(url)).toThrow('neither https nor on this machine'));

test('a path is kept', () =>
  expect(parseBackend(' https://Backend.example/api/v1/ ')).toBe('https://backend.example/api/v1'));

describe('choosing a backend, which sends nothing', () => {
  const [STORED, VARIABLE, FLAG] = [1, 2, 3].map((port) => `http://127.0.0.1:${port}/v1`);
  beforeEach(() => {
    vi.stubEnv('THUNDERBOLT_HOME', scratchFolder())
      .stubEnv('THUNDERBOLT_CLOUD_URL', ' ')
      .stubEnv('THUNDERBOLT_TOKEN', '');
    return () => void vi.unstubAllEnvs();
  });

  test('login takes --url, then the variable, then the stored backend, then the hosted one', async () => {
    expect(backendForLogin(undefined)).toBe('https://api.thunderbolt.io/v1');
    await saveSignIn('stored', STORED);
    expect(backendForLogin(undefined)).toBe(STORED);
    vi.stubEnv('THUNDERBOLT_CLOUD_URL', VARIABLE);
    expect([backendForLogin(undefined), backendForLogin(FLAG)]).toEqual([VARIABLE, FLAG]);
    // As from `--url "$UNSET"`.
    expect(() => backendForLogin('')).toThrow('Give an https URL');
  });

  test("a personal token goes to the variable's backend or nowhere", async () => {
    vi.stubEnv('THUNDERBOLT_TOKEN', 'personal');
    expect(readCredential).toThrow('Set THUNDERBOLT_CLOUD_URL');
    await saveSignIn('stored', STORED);
    expect(readCredential).toThrow('Set THUNDERBOLT_CLOUD_URL');
    vi.stubEnv('THUNDERBOLT_CLOUD_URL', VARIABLE);
    expect(readCredential()).toEqual({ kind: 'personal', token: 'personal', backend: VARIABLE });
  });
});
