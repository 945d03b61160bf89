const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)$/gm;

/** The Markdown code block that the text ends in, if it does: where its opening line starts, and what would close it. */
export function findOpenFence(text: string): { start: number; marker: string } | undefined {
  let open: { start: number; marker: string } | undefined;
  for (const { 1: marker = '', 2: rest = '', index: start } of text.matchAll(FENCE)) {
    if (!open) open = marker.startsWith('`') && rest.includes('`') ? undefined : { start, marker };
    else if (marker.startsWith(open.marker) && rest.trim() === '') open = undefined;
  }
  return open;
}
