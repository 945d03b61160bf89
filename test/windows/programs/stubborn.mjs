// The puppet server, kept alive past the end of its input by a connection to the test: stubborn.mjs <port> [detached].
// With "detached" it starts a second one, which holds its output and which Node does not end along with its parent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';

const [, script, port, descendant] = process.argv;
await once(connect(Number(port), '127.0.0.1').resume(), 'connect');
if (descendant) spawn(process.execPath, [script, port], { stdio: ['ignore', 'inherit', 'inherit'], detached: true });
await import('../../fixtures/puppet.mjs');
