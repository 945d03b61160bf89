// The least that carries a command's lines over a WebSocket: no checks, no backpressure, no log.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { WebSocketServer } from 'ws';

const [program, ...args] = process.argv.slice(2);
const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () =>
  console.log(`ws://127.0.0.1:${server.address().port}`),
);

server.on('connection', (socket) => {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  createInterface(child.stdout).on('line', (line) => socket.send(line));
  socket.on('message', (message) => child.stdin.write(`${message}\n`)).on('close', () => child.kill());
});
