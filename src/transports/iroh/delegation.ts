import { iroh } from '../../tickets/binding.ts';
import type { Identity } from '../../tickets/identity.ts';
import type { NodeId } from '../../tickets/node-id.ts';
import { toBuffer, toNumbers } from './bytes.ts';

// A relay serves only the newest connection of an identity, so processes that share the machine's key would take
// each other off the air. Each dials from a throwaway key instead, and opens its stream with the machine's public
// key and its signature over both ends of this very connection, which is worthless on any other.

const KEY_LENGTH = 32;
export const DELEGATION_LENGTH = KEY_LENGTH + 64;

function statement(throwaway: NodeId, bridge: NodeId): number[] {
  return toNumbers(Buffer.concat([Buffer.from('thunderbolt/delegated/0'), Buffer.from(throwaway + bridge, 'hex')]));
}

export function signDelegation(device: Identity, throwaway: NodeId, bridge: NodeId): number[] {
  const key = iroh().SecretKey.fromBytes(toNumbers(device.secretKey));
  return [...key.public().toBytes(), ...key.sign(statement(throwaway, bridge)).toBytes()];
}

/** The device that vouches for the throwaway key. Throws if the signature does not hold. */
export function verifyDelegation(delegation: number[], throwaway: NodeId, bridge: NodeId): NodeId {
  const { EndpointId, Signature } = iroh();
  const device = delegation.slice(0, KEY_LENGTH);
  EndpointId.fromBytes(device).verify(statement(throwaway, bridge), Signature.fromBytes(delegation.slice(KEY_LENGTH)));
  return toBuffer(device).toString('hex');
}
