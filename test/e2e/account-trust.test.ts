import { expect, test } from 'vitest';
import { gets, signedIn } from '../support/account.ts';
import { startBackend } from '../support/backend.ts';
import { allow, startBridge } from '../support/bridge.ts';
import { Device } from '../support/peers.ts';

const REFUSED = /\(code 1\)/;

test('a bridge registers at the backend of its sign-in, and admits a device that has only just enrolled', async () => {
  const [{ backend, devices, start }, other] = [await signedIn(), await startBackend()];
  const bridge = await start(undefined, { THUNDERBOLT_CLOUD_URL: other.url });
  const { body, headers } = await backend.requests.find(({ path }) => path === '/v1/devices/bridge');
  expect([body.nodeId, headers.authorization, headers['x-api-key']]).toEqual([
    bridge.ready.nodeId,
    'Bearer token-a',
    undefined,
  ]);
  const tablet = new Device();
  devices.add(tablet.id);
  expect(await gets(tablet, bridge)).toBe('in');
  expect(other.requests.items).toEqual([]);
});

test('THUNDERBOLT_TOKEN wins, goes in x-api-key alone, and follows no redirect', async () => {
  const [{ backend, start }, other] = [await signedIn(), await startBackend()];
  backend.outage = (response) => response.writeHead(307, { location: `${other.url}/v1/devices/allowlist` }).end();
  const bridge = await start(/HTTP 307/, { THUNDERBOLT_TOKEN: 'token-b', THUNDERBOLT_CLOUD_URL: backend.url });
  const { headers } = backend.requests.items[0];
  expect([headers['x-api-key'], headers.authorization, other.requests.items]).toEqual(['token-b', undefined, []]);
  expect(JSON.stringify([await bridge.machine.json('status'), await bridge.process.stop()])).not.toContain('token-b');
});

test('strangers who knock together share their refreshes', async () => {
  const { backend, start } = await signedIn();
  const bridge = await start();
  const strangers = Array.from({ length: 12 }, () => new Device());
  await Promise.all(strangers.map((stranger) => stranger.endpoint()));
  const before = backend.listRequests().length;
  for (const refusal of await Promise.all(strangers.map((stranger) => stranger.refusal(bridge.address)))) {
    expect(refusal).toMatch(REFUSED);
  }
  expect(backend.listRequests().length - before).toBeOneOf([1, 2, 3]);
});

test('a backend that hangs holds up neither the start nor manual trust, and a knock recovers from it', async () => {
  const { machine, backend, phone } = await signedIn();
  const held = [];
  backend.outage = (response) => held.push(response);
  const bridge = await startBridge({ machine });
  expect(await gets(bridge.device, bridge)).toBe('in');
  await backend.requests.next();
  backend.outage = undefined;
  for (const response of held) response.destroy();
  expect(await gets(phone, bridge)).toBe('in');
});

test.each([
  [409, /revoked in the app.*remove it in Settings → Devices/],
  [422, /10 devices.*Remove one/],
])('%i says what to do, and leaves only manual trust', async (registration, message) => {
  const { backend, phone, start } = await signedIn();
  backend.registration = registration;
  const bridge = await start(message);
  expect([await phone.refusal(bridge.address), await gets(bridge.device, bridge)]).toEqual([
    expect.stringMatching(REFUSED),
    'in',
  ]);
});

test('revoking in the app ends the live session of a device that was also allowed by hand', async () => {
  const { machine, phone, devices, start } = await signedIn();
  allow(machine, phone.id);
  const bridge = await start();
  const peer = await phone.dial(bridge.address);
  await peer.call('echo');
  devices.delete(phone.id);
  expect(await peer.closed).toEqual({ code: 1, reason: 'revoked' });
  expect(await phone.refusal(bridge.address)).toMatch(REFUSED);
  await machine.json('iroh', 'allow', phone.id);
  expect(await gets(phone, bridge)).toBe('in');
});

test.each(['the same sign-in', 'a new sign-in'])(
  'a revocation while the bridge was off holds, under %s',
  async (how) => {
    const { machine, backend, phone, devices, signIn, start } = await signedIn();
    await machine.json('iroh', 'allow', phone.id);
    devices.delete(phone.id);
    if (how === 'a new sign-in') {
      devices.add(phone.id);
      await (await start()).process.stop();
      devices.delete(phone.id);
      backend.accounts.renewed = devices;
      signIn('renewed');
    }
    expect(await phone.refusal((await startBridge({ machine })).address)).toMatch('revoked (code 1)');
  },
);

test('an allow that follows an unseen revocation outlasts it', async () => {
  const { machine, phone, devices, start } = await signedIn();
  await (await start()).process.stop();
  devices.delete(phone.id);
  await machine.json('iroh', 'allow', phone.id);
  expect(await gets(phone, await start())).toBe('in');
});

test.each([
  ['logout', ({ machine }) => machine.run(['logout'])],
  ['another account', ({ signIn }) => signIn('token-b')],
  ['a rejected credential', ({ backend }) => delete backend.accounts['token-a']],
  ["the bridge's own revocation", ({ devices }, bridge) => devices.delete(bridge.ready.nodeId)],
])('%s ends account trust, but not that of a device allowed by hand', async (_, act) => {
  const setup = await signedIn();
  const laptop = new Device();
  setup.devices.add(laptop.id);
  allow(setup.machine, laptop.id);
  const bridge = await setup.start();
  const peer = await setup.phone.dial(bridge.address);
  await peer.call('echo');
  await act(setup, bridge);
  await new Device().refusal(bridge.address);
  expect((await peer.closed).code).toBe(1);
  expect([await setup.phone.refusal(bridge.address), await gets(laptop, bridge)]).toEqual([
    expect.stringMatching(REFUSED),
    'in',
  ]);
});

test('`iroh revoke` and --only beat the account, across restarts', async () => {
  const { machine, phone, devices, start } = await signedIn();
  const guest = new Device();
  devices.add(guest.id);
  const first = await start();
  const peer = await phone.dial(first.address);
  await peer.call('echo');
  expect(await machine.json('iroh', 'list')).toContainEqual(
    expect.objectContaining({ nodeId: phone.id, account: true }),
  );
  await machine.json('iroh', 'revoke', phone.id.slice(0, 8));
  await machine.json('iroh', 'allow', guest.id, '--only', 'docs');
  expect((await peer.closed).code).toBe(1);
  await first.process.stop();
  const { address } = await start();
  expect([await phone.refusal(address), await guest.refusal(address)]).toEqual(
    Array(2).fill(expect.stringMatching(REFUSED)),
  );
});

test('a device revoked a moment after its last connection is not admitted, and a broken line admits nobody', async () => {
  const { machine, phone, devices, start } = await signedIn();
  const guest = new Device();
  devices.add(guest.id);
  allow(machine, `${guest.id} only=docs expires=tomorrow`);
  const bridge = await start();
  await gets(phone, bridge);
  devices.delete(phone.id);
  await expect(gets(phone, bridge)).rejects.toThrow('revoked');
  await expect(gets(guest, bridge)).rejects.toThrow('not allowed');
});

test('an allow from a shell without the credential has the bridge catch up first', async () => {
  const { machine, backend, phone, devices, start } = await signedIn();
  await machine.run(['logout']);
  const bridge = await start(undefined, { THUNDERBOLT_TOKEN: 'token-a', THUNDERBOLT_CLOUD_URL: backend.url });
  devices.delete(phone.id);
  await machine.json('iroh', 'allow', phone.id);
  await new Device().refusal(bridge.address);
  expect(await gets(phone, bridge)).toBe('in');
});

test('an answer that is no list revokes nobody', async () => {
  const { backend, phone, start } = await signedIn();
  const bridge = await start();
  backend.outage = (response) => response.end('<html>Sign in to this Wi-Fi</html>');
  await new Device().refusal(bridge.address);
  await bridge.process.logged(/"state":"unreachable"/);
  expect(await gets(phone, bridge)).toBe('in');
});

test("`iroh list` names this machine's bridge, and `status` says that the account admits nobody else", async () => {
  const { machine, devices, phone, start } = await signedIn();
  devices.delete(phone.id);
  const bridge = await start();
  await machine.json('iroh', 'revoke', bridge.device.id);
  const { nodeId } = bridge.ready;
  expect(await machine.json('iroh', 'list')).toMatchObject([{ nodeId, account: true, ownBridge: 'mcp' }]);
  expect((await machine.run(['iroh', 'list'])).stdout).toMatch(
    new RegExp(`${nodeId} +\\(this machine's bridge "mcp"\\).*\\nNo other device is allowed`),
  );
  expect((await machine.run(['status'])).stdout).toMatch(/lists none of your devices.*end-to-end.*iroh allow/);
});

test('a label does not let back a device that was revoked in the app', async () => {
  const { machine, phone, devices } = await signedIn();
  await machine.json('iroh', 'allow', phone.id, '--label', 'phone');
  devices.delete(phone.id);
  await expect(machine.json('iroh', 'allow', 'phone', '--expires', '2h')).rejects.toThrow(
    'No device has it as its label',
  );
  expect(await machine.json('iroh', 'list')).toEqual([]);
});
