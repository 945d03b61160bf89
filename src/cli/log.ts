import pino, { type Logger } from 'pino';
import { limits } from '../base/limits.ts';
import { flushed, write } from '../base/output.ts';
import { plural, printable } from '../base/text.ts';
import { within } from '../base/wait.ts';
import { aboveOpenQuestion, paint, type Style, withoutBlocking } from './terminal.ts';

export type LogLevel = pino.LevelWithSilent;

const LEVEL_STYLES: Record<string, Style> = { fatal: 'red', error: 'red', warn: 'yellow', info: 'green' };

function forPeople(line: string): string {
  const { time, level, msg } = JSON.parse(line);
  const clock = paint('dim', new Date(time).toTimeString().slice(0, 8), process.stderr);
  return `${clock} ${paint(LEVEL_STYLES[level] ?? 'dim', level.padEnd(5), process.stderr)} ${printable(msg)}\n`;
}

/** Gives the last lines time to be written before an exit, but does not wait for ever on a reader that has stalled. */
export function flushLog(): Promise<void> {
  return within(limits.log.lastLines, flushed(withoutBlocking(process.stderr)));
}

/** Logs on stderr: readable on a terminal, JSON otherwise. A reader that stalls loses lines, and is told how many. */
export function createLog(level: LogLevel): Logger {
  const format = process.stderr.isTTY ? forPeople : (line: string): string => `${printable(line.trimEnd())}\n`;
  const output = withoutBlocking(process.stderr);
  let dropped = 0;

  function reportDropped(): void {
    const count = dropped;
    dropped = 0;
    log.warn({ event: 'log-gap', count }, `${plural(count, 'line')} of this log dropped while it was not being read.`);
  }

  function writeLine(line: string): void {
    if (dropped === 0 && output.writableLength < limits.log.buffered)
      void write(output, aboveOpenQuestion(format(line)));
    else if (dropped++ === 0) void flushed(output).then(reportDropped);
  }

  const log = pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, { write: writeLine });
  return log;
}
