import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { delay } from '../base/wait.ts';
import { setOpenQuestion } from './terminal.ts';

const TYPE_AHEAD_MS = 50;

/** A background job that reads its terminal is stopped by the system, with all of its sessions. */
function isInForeground(): boolean {
  if (process.platform === 'win32') return true;
  const [, group, foreground] =
    (process.platform === 'linux'
      ? /.*\) \S \d+ (\d+) \d+ \d+ (\S+)/s.exec(readFileSync('/proc/self/stat', 'utf8'))
      : /(\d+)\s+(\S+)/.exec(`${spawnSync('/bin/ps', ['-o', 'pgid=,tpgid=', '-p', `${process.pid}`]).stdout}`)) ?? [];
  return group !== undefined && group === foreground;
}

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && isInForeground();
}

/** Whatever was typed before a question appears is no answer to it. */
async function discardTypeAhead(): Promise<void> {
  const discard = (keys: Buffer): void => void (keys.includes('\x03') && process.kill(process.pid, 'SIGINT'));
  process.stdin.setRawMode(true).on('data', discard).resume();
  await delay(TYPE_AHEAD_MS);
  process.stdin.off('data', discard);
}

/** The typed line, or `undefined` if the question ended without one. */
export async function ask(
  introduction: readonly string[],
  prompt: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  await discardTypeAhead();
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt, signal });
  process.stderr.write(introduction.map((line) => `${line}\n`).join(''));
  reader.prompt();
  setOpenQuestion(() => prompt + reader.line);
  const answer = await new Promise<string | undefined>((resolve) => {
    reader.once('line', resolve).once('close', () => resolve(undefined));
    reader.once('SIGINT', () => {
      reader.close();
      process.kill(process.pid, 'SIGINT');
    });
  });
  setOpenQuestion(undefined);
  reader.close();
  if (answer === undefined) process.stderr.write('\n');
  return answer?.trim();
}

export const isYes = (answer: string | undefined): boolean => /^y(?:es)?$/i.test(answer ?? '');
