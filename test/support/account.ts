import { putFiles } from './agent.ts';
import { startBackend } from './backend.ts';
import { startBridge } from './bridge.ts';
import { Machine } from './machine.ts';
import { Device } from './peers.ts';

export const gets = async (device: Device, { address }) =>
  (await (await device.dial(address)).call('echo', ['in'])).result[0];

/** A signed-in machine, and a phone that is in its account. */
export async function signedIn() {
  const [machine, backend, phone] = [new Machine(), await startBackend(), new Device()];
  const signIn = (token: string) =>
    putFiles(machine.home, { 'auth.json': JSON.stringify({ token, cloudUrl: backend.url }) });
  const devices = backend.accounts['token-a'].add(phone.id);
  signIn('token-a');
  async function start(awaited = /"state":"active"/, env = {}) {
    const bridge = await startBridge({ machine, env });
    await bridge.process.logged(awaited);
    return bridge;
  }
  return { machine, backend, phone, devices, signIn, start };
}
