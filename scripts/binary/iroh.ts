/** Stands in for src/tickets/require-binding.ts, since the native file is inside the executable. */
export function requireBinding(): unknown {
  return embedded.loadIroh();
}
