/** The native files inside the executable, as its generated entry point hands them over. */
declare const embedded: { loadIroh(): object; ripgrepFile: string; ripgrepDigest: string };
