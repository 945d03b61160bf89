import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Machine } from '../support/machine.ts';
import { has } from '../support/tools.ts';

/** Has each real shell run its script on a line, and print what is offered. */
const DRIVERS = {
  bash: (words: string[]) =>
    `COMP_WORDS=(${words.join(' ')}); COMP_CWORD=${words.length - 1}; _thunderbolt; echo \${COMPREPLY[@]}`,
  zsh: (words: string[]) =>
    `_files() { :; }; compadd() { shift; echo \${(M)@:#${words.at(-1)}*}; }; words=(${words.join(' ')}); CURRENT=${words.length}; _thunderbolt`,
  fish: (words: string[]) => `complete -C '${words.join(' ')}'`,
};

for (const [shell, drive] of Object.entries(DRIVERS)) {
  test.runIf(has(shell))(`${shell} completes subcommands, options and their values`, async () => {
    const machine = new Machine();
    const { stdout: script } = await machine.run(['completion', shell]);
    const prelude = shell === 'zsh' ? 'compdef() { :; }\n' : '';
    const offered = (line: string) =>
      execFileSync(shell, ['-c', `${prelude}${script}\n${drive(line.split(' '))}`], {
        cwd: machine.folder,
        encoding: 'utf8',
      }).match(/\S+/g) ?? [];
    expect(offered('thunderbolt iroh pe')).toEqual(['pending']);
    expect(offered('thunderbolt iroh allow x --exp')).toEqual(['--expires']);
    expect(offered('thunderbolt mcp --transport ir')).toEqual(['iroh']);
    expect(offered('thunderbolt mcp -- conn')).toEqual([]);
  });
}
