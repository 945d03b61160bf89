// The least that pipes a command through the iroh binding: no framing, no checks, no admission.
import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';

const { Endpoint, EndpointTicket, RelayMode } = createRequire(import.meta.url)('@number0/iroh');
const [relay, program, ...args] = process.argv.slice(2);
const SLICE = 32 * 1024;

async function pipe({ send, recv }) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const up = async () => {
    for (let bytes = await recv.read(SLICE); bytes.length > 0; bytes = await recv.read(SLICE)) {
      child.stdin.write(Uint8Array.from(bytes));
    }
  };
  const down = async () => {
    for await (const chunk of child.stdout) {
      for (let start = 0; start < chunk.length; start += SLICE) {
        const numbers = new Array(Math.min(SLICE, chunk.length - start));
        for (let index = 0; index < numbers.length; index++) numbers[index] = chunk[start + index];
        await send.writeAll(numbers);
      }
    }
  };
  await Promise.race([up(), down()]).finally(() => child.kill());
}

const builder = Endpoint.builder();
builder.applyMinimal();
builder.relayMode(relay === 'off' ? RelayMode.disabled() : RelayMode.customFromUrls([relay]));
builder.alpns([[...Buffer.from('thunderbolt/mcp/0')]]);
const endpoint = await builder.bind();
if (relay !== 'off') await endpoint.online();
console.log(EndpointTicket.fromAddr(endpoint.addr()).toString());
for (;;) {
  const connection = await (await (await endpoint.acceptNext()).accept()).connect();
  connection
    .acceptBi()
    .then(pipe)
    .catch(() => {});
}
