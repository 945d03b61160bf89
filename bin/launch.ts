#!/usr/bin/env node
import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Script } from 'node:vm';

// Starts the bundle from bytecode that the build has saved beside each chunk. Node 20 has no compile cache, and its
// module loader takes longer over our chunks than a quick command takes to run. V8 ignores bytecode from another
// version of itself, and compiles the source instead.

const chunks = new Map<string, { exports: unknown }>();

function load(path: string): unknown {
  const loaded = chunks.get(path);
  if (loaded) return loaded.exports;
  const chunk = { exports: {} };
  chunks.set(path, chunk);
  const cachedData = existsSync(`${path}.bytecode`) ? readFileSync(`${path}.bytecode`) : undefined;
  const run = new Script(readFileSync(path, 'latin1'), { filename: path, cachedData }).runInThisContext();
  run(chunk, (name: string) => (name.startsWith('.') ? load(resolve(dirname(path), name)) : require(name)));
  return chunk.exports;
}

load(resolve(__dirname, 'chunks/thunderbolt.js'));
