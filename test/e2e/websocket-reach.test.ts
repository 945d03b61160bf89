import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startBridge } from '../support/bridge.ts';

// On Linux, a listener on every address keeps its port from being opened on any single one.
test.runIf(process.platform === 'linux')('the WebSocket listens on 127.0.0.1 and no other address', async () => {
  const { ready } = await startBridge({ transport: 'wss' });
  function listenOn(host: string) {
    const server = createServer().listen(ready.port, host);
    onTestFinished(() => void server.close());
    return once(server, 'listening').then(
      () => 'free',
      ({ code }) => code,
    );
  }
  expect([await listenOn('127.0.0.1'), await listenOn('127.0.0.2')]).toEqual(['EADDRINUSE', 'free']);
});
