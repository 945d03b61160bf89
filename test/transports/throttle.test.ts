import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { HandshakeThrottle } from '../../src/transports/iroh/throttle.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

function taken(
  throttle: HandshakeThrottle,
  tries: number,
  source: (index: number) => string,
  after = () => throttle.end(),
) {
  return Array.from({ length: tries }).filter((_, index) => throttle.begin(source(index), false) && !after()).length;
}

test('one stranger is limited, and recovers with time', () => {
  const throttle = new HandshakeThrottle();
  expect(taken(throttle, 1000, () => 'one')).toBe(50);
  vi.advanceTimersByTime(1000);
  expect(taken(throttle, 1000, () => 'one')).toBe(10);
});

test('many strangers are limited together, while known and expected devices pass', () => {
  const throttle = new HandshakeThrottle();
  throttle.credit('phone');
  expect(taken(throttle, 5000, (index) => `${index}`)).toBe(400);
  const admit = () => void [throttle.end(), throttle.credit('phone')];
  expect(taken(throttle, 1000, () => 'phone', admit)).toBe(1000);
  expect(throttle.begin('key at the relay', true)).toBe(true);
});

test('stalled handshakes leave places for known devices', () => {
  const throttle = new HandshakeThrottle();
  expect(
    taken(
      throttle,
      300,
      (index) => `${index}`,
      () => {},
    ),
  ).toBe(128);
  expect([throttle.isCrowded, throttle.begin('phone', true)]).toEqual([true, true]);
});
