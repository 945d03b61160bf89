import type { Command } from 'commander';
import { print } from '../terminal.ts';

export type Shell = 'bash' | 'zsh' | 'fish';

/** For each command's path, the words that may follow; and for a path with an option after it, that option's values. */
interface Table {
  words: [path: string, words: string[]][];
  values: [pathAndOption: string, values: string[]][];
}

function tabulate(command: Command, path: string, table: Table): Table {
  const options = command.createHelp().visibleOptions(command);
  const choices = command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);
  table.words.push([
    path,
    [...command.commands.map((each) => each.name()), ...choices, ...options.flatMap(({ long }) => long ?? [])],
  ]);
  for (const { long, required, argChoices = [] } of options) {
    if (required) table.values.push([`${path} ${long}`, argChoices]);
  }
  for (const each of command.commands) tabulate(each, `${path} ${each.name()}`, table);
  return table;
}

// Each script walks the typed words down the tree. Where it has nothing to offer, the shell offers files.

/** The part that bash and zsh share: it turns `typed` into `offered`. */
function bourneBody({ words, values }: Table): string {
  const arms = (rows: Table['words']): string =>
    rows.map(([key, list]) => `    '${key}') offered='${list.join(' ')}' ;;`).join('\n');
  return `  local at=thunderbolt word offered=
  for word in "\${typed[@]}"; do
    case "$at $word" in
      *' --') at=-- ;;
      ${words.map(([path]) => `'${path}'`).join('|')}) at="$at $word" ;;
    esac
  done
  case "$at" in
${arms(words)}
  esac
  case "$at $word" in
${arms(values)}
  esac`;
}

const bash = (table: Table): string => `_thunderbolt() {
  local typed=("\${COMP_WORDS[@]:1:COMP_CWORD-1}")
${bourneBody(table)}
  COMPREPLY=($(compgen -W "$offered" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _thunderbolt thunderbolt`;

const zsh = (table: Table): string => `#compdef thunderbolt
_thunderbolt() {
  local typed=("\${(@)words[2,CURRENT-1]}")
${bourneBody(table)}
  compadd -- \${=offered} || _files
}
if [[ $funcstack[1] == _thunderbolt ]]; then _thunderbolt; else compdef _thunderbolt thunderbolt; fi`;

function fish({ words, values }: Table): string {
  const arms = (rows: Table['words']): string =>
    rows.map(([key, list]) => `    case '${key}'; set offered ${list.join(' ')}`).join('\n');
  return `function __thunderbolt_words
  set -l at thunderbolt
  set -l typed (commandline -opc)
  set -l offered
  contains -- -- $typed; and return
  for word in $typed[2..]
    contains -- "$at $word" ${words.map(([path]) => `'${path}'`).join(' ')}; and set at "$at $word"
  end
  switch $at
${arms(words)}
  end
  switch "$at $typed[-1]"
${arms(values)}
  end
  string join \\n -- $offered
end
complete -c thunderbolt -n '__thunderbolt_words >/dev/null' -f -a '(__thunderbolt_words)'`;
}

export function completion(program: Command, shell: Shell): void {
  print({ bash, zsh, fish }[shell](tabulate(program, program.name(), { words: [], values: [] })));
}
