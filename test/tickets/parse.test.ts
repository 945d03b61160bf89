import { EndpointId, SecretKey } from '@number0/iroh';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UserError } from '../../src/base/errors.ts';
import { toBase32, tryParseNodeId } from '../../src/tickets/node-id.ts';
import { formatTicket, parsePeer } from '../../src/tickets/ticket.ts';

const nodeId = fc.uint8Array({ minLength: 32, maxLength: 32 }).map((key) =>
  SecretKey.fromBytes([...key])
    .public()
    .toString(),
);
const address = fc.record({
  nodeId,
  relayUrl: fc.constantFrom(undefined, 'https://relay.example/'),
  directAddresses: fc.subarray(['127.0.0.1:4433', '[::1]:9']),
});
const pasting = fc
  .tuple(
    fc.nat(),
    fc.constantFrom('', '\n', '\r\n  ', ' \\\n', '\u200b'),
    fc.constantFrom('', '"', "'", '`', '”', ' \u00a0'),
    fc.boolean(),
  )
  .map(([place, gap, quote, shout]) => (text: string) => {
    const wrapped = `${text.slice(0, place % text.length)}${gap}${text.slice(place % text.length)}`;
    return `${quote}${shout ? wrapped.toUpperCase() : wrapped}${quote}`;
  });

test('iroh reads our base32, and we read both spellings however they are pasted', () => {
  fc.assert(
    fc.property(nodeId, pasting, (id, paste) => {
      expect(EndpointId.fromString(toBase32(id)).toString()).toBe(id);
      expect([id, toBase32(id), `${toBase32(id)}====`].map(paste).map(tryParseNodeId)).toEqual([id, id, id]);
    }),
  );
});

test('a pasted ticket gives back its address', () => {
  fc.assert(
    fc.property(address, pasting, (peer, paste) => void expect(parsePeer(paste(formatTicket(peer)))).toEqual(peer)),
  );
});

test('a cut ticket, or any other text, is an error for the user', () => {
  const cut = fc
    .tuple(address, fc.integer({ min: 1, max: 8 }))
    .map(([peer, less]) => formatTicket(peer).slice(0, -less));
  fc.assert(
    fc.property(
      fc.oneof(
        cut,
        fc.string(),
        fc.string().map((text) => `endpoint${text}`),
      ),
      (text) => {
        expect(() => parsePeer(text)).toThrow(UserError);
      },
    ),
  );
});
