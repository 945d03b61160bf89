import { cpus } from 'node:os';
import { agent } from './agent.ts';
import { hub } from './hub.ts';
import { kept } from './kept.ts';
import { scale } from './scale.ts';
import { firstTools, footprint, launch } from './starting.ts';
import { iroh, webSocket } from './traffic.ts';

const PARTS = { firstTools, launch, footprint, webSocket, iroh, hub, agent, kept, scale };
const wanted = process.argv.slice(2);
const parts = Object.entries(PARTS).filter(([name]) => wanted.length === 0 || wanted.includes(name));
if (parts.length < wanted.length) throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}.`);

console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}`);
console.log('Each cell: median (quartiles) and the ratio to the first row. "node" and "binary" are our two builds.');
for (const [, part] of parts) await part();
process.exit();
