#!/usr/bin/env node
// The package's entry point, built as dist/thunderbolt.cjs.
import { join } from 'node:path';
import { runChunks } from './chunks.ts';
import { enableCompileCache } from './compile-cache.ts';
import { reportBugsWithSourceLines } from './source-lines.ts';

/** Set by scripts/build.ts. It differs for each build, so that a bug is never looked up in another build's maps. */
declare const SOURCE_MAP_FOLDER: string;

const chunkFolder = join(__dirname, 'chunks');

enableCompileCache();
reportBugsWithSourceLines(chunkFolder, join(__dirname, SOURCE_MAP_FOLDER));
runChunks(chunkFolder, 'thunderbolt.js');
