import { expect, test } from 'vitest';
import { parseBackend } from '../../src/account/credential.ts';

test.each([
  'http://backend.example',
  'http://localhost.example',
  'http://127.0.0.1.example',
  'ftp://localhost',
  'localhost:8000',
])('no credential goes to %s', (url) => expect(() => parseBackend(url)).toThrow('neither https nor on this machine'));

test('a path is kept', () =>
  expect(parseBackend(' https://Backend.example/api/v1/ ')).toBe('https://backend.example/api/v1'));
