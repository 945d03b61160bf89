import { createWriteStream } from 'node:fs';
import type { Writable } from 'node:stream';
import { styleText } from 'node:util';
import { write } from '../base/output.ts';
import { printable } from '../base/text.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

function usesColour(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return usesColour(stream) ? styleText(style, text, { validateStream: false }) : text;
}

export function print(...lines: string[]): void {
  void write(process.stdout, `${lines.join('\n')}\n`);
}

export const jsonLine = (value: unknown): string => printable(JSON.stringify(value));

export function printJson(value: unknown): void {
  print(jsonLine(value));
}

const terminalWriters = new Map<number, Writable>();

/** Node writes to a terminal synchronously, so Ctrl-S would freeze the whole process. A file stream uses a thread. */
export function withoutBlocking(stream: NodeJS.WriteStream & { fd: number }): Writable {
  if (!stream.isTTY) return stream;
  const writer =
    terminalWriters.get(stream.fd) ?? createWriteStream('', { fd: stream.fd, autoClose: false }).on('error', () => {});
  terminalWriters.set(stream.fd, writer);
  return writer;
}

const ERASE_LINE = '\r\x1b[K';

/** The prompt of the question that is being asked, and what has been typed after it. */
let openQuestion: (() => string) | undefined;

export function setOpenQuestion(line: (() => string) | undefined): void {
  openQuestion = line;
}

/** What to write so that whole lines appear above an open question, and not in the middle of its answer. */
export function aboveOpenQuestion(lines: string): string {
  if (!openQuestion) return lines;
  return `${process.env.TERM === 'dumb' ? '\n' : ERASE_LINE}${lines}${openQuestion()}`;
}

/** For output while sessions are running. */
export function printWithoutBlocking(...lines: string[]): void {
  void write(withoutBlocking(process.stdout), `${lines.join('\n')}\n`);
}

/** For the user's eyes only: stdout is kept for the result. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function field(label: string, value: string): string {
  return `  ${paint('dim', label.padEnd(9))} ${value}`;
}

/** Aligned columns. Cells may hold anyone's text. */
export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const cells = [heading, ...rows].map((row) => row.map(printable));
  const widths = heading.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const [first = '', ...rest] = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return [paint('dim', first), ...rest].join('\n');
}

/** A QR code for a terminal, and nothing for a pipe. */
export async function qrCode(text: string): Promise<string[]> {
  if (!process.stdout.isTTY) return [];
  const { renderUnicodeCompact } = await import('uqr');
  const rows = renderUnicodeCompact(text, { border: 2 }).split('\n');
  // The blocks are the light modules, so white on black keeps the code from inverting on a light theme.
  return [...rows.map((row) => (usesColour(process.stdout) ? `  \x1b[97;40m${row}\x1b[0m` : `  ${row}`)), ''];
}
