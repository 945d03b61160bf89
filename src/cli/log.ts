import pino, { type DestinationStream, type Logger } from 'pino';
import { limits } from '../base/limits.ts';
import { printable } from '../base/text.ts';
import { paint, type Style } from './terminal.ts';

export type LogLevel = pino.LevelWithSilent;

const LEVEL_STYLES: Record<string, Style> = { fatal: 'red', error: 'red', warn: 'yellow', info: 'green' };

function forPeople(line: string): string {
  const { time, level, msg } = JSON.parse(line);
  const clock = paint('dim', new Date(time).toTimeString().slice(0, 8), process.stderr);
  return `${clock} ${paint(LEVEL_STYLES[level] ?? 'dim', level.padEnd(5), process.stderr)} ${printable(msg)}\n`;
}

/** Logs on stderr: readable on a terminal, JSON otherwise. */
export function createLog(level: LogLevel): Logger {
  const format = process.stderr.isTTY ? forPeople : (line: string): string => `${printable(line.trimEnd())}\n`;
  const destination: DestinationStream = {
    // A reader that has stalled must not make the bridge grow without bound.
    write: (line) => void (process.stderr.writableLength < limits.log.buffered && process.stderr.write(format(line))),
  };
  return pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, destination);
}
