import type { Pairing } from '../allowlist/pairing.ts';
import { describeRefusal, type Refusal, type Verdict } from '../allowlist/refusal.ts';
import type { Trust } from '../allowlist/trust.ts';
import { BUSY, type Ending, type Proof } from '../transports/channel.ts';

/** Decides who may use a bridge. */
export interface Admission {
  /** For a new connection. It may ask the account or the owner first. */
  admit(proof: Proof): Promise<Verdict>;
  check(proof: Proof): Verdict;
  /** Calls back once if the client stops being allowed. Returns a function that ends the watch. */
  watch(proof: Proof, onLost: (refusal: Refusal) => void): () => void;
}

/** How a client that is kept out is told. */
export function endingFor(refusal: Refusal | 'busy'): Ending {
  return refusal === 'busy' ? BUSY : { kind: 'refused', reason: describeRefusal(refusal) };
}

const REFUSED: Verdict = { allowed: false, refusal: 'unknown' };
const endNothing = (): void => {};

export function admitAllowedDevices(trust: Trust, pairing: Pairing): Admission {
  return {
    admit: async (proof) => (proof.kind === 'device' ? pairing.admit(proof.nodeId) : REFUSED),
    check: (proof) => (proof.kind === 'device' ? trust.check(proof.nodeId) : REFUSED),
    watch: (proof, onLost) => (proof.kind === 'device' ? trust.watch(proof.nodeId, onLost) : endNothing),
  };
}

/** A token holds for as long as its bridge runs, so there is nothing to watch. */
export function admitTokenHolders(): Admission {
  const check = ({ kind }: Proof): Verdict => (kind === 'token' ? { allowed: true, label: undefined } : REFUSED);
  return { admit: async (proof) => check(proof), check, watch: () => endNothing };
}
