import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MessageBudget } from '../../src/transports/message-budget.ts';

const MiB = 1024 * 1024;

test('streams that read in any order stay within the pool and one message, and all of them finish', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 64 }), { minLength: 1, maxLength: 32 });
  const property = fc.property(sizes, fc.infiniteStream(fc.nat()), (messageSizes, choices) => {
    const budget = new MessageBudget(64 * MiB, 96 * MiB);
    const streams = new Set(messageSizes.map((size) => ({ size, held: 0, share: budget.share() })));
    let peak = 0;
    while (streams.size > 0) {
      const able = [...streams].filter(({ size, held, share }) => held === size || !share.waitForRoom());
      const stream = able[choices.next().value % able.length];
      if (!stream) throw new Error('Every stream waits for another.');
      if (stream.held === stream.size) streams.delete(stream);
      stream.held = streams.has(stream) ? stream.held + 1 : 0;
      stream.share.hold(stream.held * MiB);
      peak = Math.max(
        peak,
        [...streams].reduce((sum, { held }) => sum + held, 0),
      );
    }
    // Each stream's first read is free.
    expect(peak).toBeLessThanOrEqual(96 + 64 + messageSizes.length);
  });
  fc.assert(property);
});
