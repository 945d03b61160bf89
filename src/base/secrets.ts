export const MASK = '***';

const SECRET_NAME = /token|secret|passw|pwd|credential|auth|cookie|bearer|(?:key|pass|\bpat|_pat|sig|signature|dsn)$/i;
const WELL_KNOWN_KEY =
  /\b(?:sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|xai|gsk|hf|ntn|npm)[-_][\w-]{12,}|\b(?:AKIA|AIza|eyJ)[\w.-]{16,}/g;
const URL_PASSWORD = /:\/\/[^/:@\s]*:([^\s/]+)@|:\/\/([^/:@\s]{16,})@/g;
const SCHEME_CREDENTIAL = /\b(?:Bearer|Basic) +([^\s"']+)/gi;
const NAMED_VALUE = /(?<![\w-])([\w-]+)(?=["']?(?:=|: *)["']?((?<=")[^"]+|(?<=')[^']+|[^\s"'&;]+))/g;
const FLAG_IN_SCRIPT = /\s(--[\w-]+)(?=\s+["']?([^\s"'-][^\s"']*))/g;
const SHORTEST_HIDDEN = 6;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !/^(?:OLD)?PWD$|[-_](?:file|path|dir|sock|url)$/i.test(name);
}

/** Such as `--api-key`, whose value is the next argument. */
function isSecretFlag(word: string): boolean {
  return /^-[\w-]*$/.test(word) && isSecretName(word);
}

/** The credentials in one argument of a command. `previous` is the argument before it. */
function secretsInWord(word: string, previous = ''): string[] {
  if (isSecretFlag(previous) && !word.startsWith('--')) return [word];
  // As in `curl -u name:password`.
  if (/^(?:-u|--user)$/.test(previous)) return word.split(/:(.+)/s).slice(1, 2);
  const [, name = '', assigned = ''] = /^([\w-]+)(?:=|: +)(.+)$/s.exec(word) ?? [];
  const named = [...word.matchAll(NAMED_VALUE), ...word.matchAll(FLAG_IN_SCRIPT)];
  return [
    isSecretName(name) ? assigned : '',
    ...[...word.matchAll(SCHEME_CREDENTIAL)].map((match) => match[1]),
    ...[...word.matchAll(URL_PASSWORD)].map((match) => match[1] ?? match[2]),
    ...named.filter((match) => isSecretName(match[1] ?? '')).map((match) => match[2]),
    ...(word.match(WELL_KNOWN_KEY) ?? []),
  ].filter((secret): secret is string => Boolean(secret));
}

function hide(text: string, secrets: readonly string[]): string {
  return secrets.reduce((hidden, secret) => hidden.replaceAll(secret, MASK), text);
}

/** The command as it may be shown: whatever looks like a credential is masked. */
export function maskCommand(command: readonly string[]): string[] {
  return command.map((word, index) => hide(word, secretsInWord(word, command[index - 1])));
}

/** The credentials that a command was given, in its arguments or its environment. */
export function secretsOf(command: readonly string[], environment: NodeJS.ProcessEnv): string[] {
  return [
    ...command.flatMap((word, index) => secretsInWord(word, command[index - 1])),
    ...Object.entries(environment).flatMap(([name, value = '']) =>
      value && isSecretName(name) ? [value] : secretsInWord(value),
    ),
  ];
}

/** Masks the given secrets in text. Very short ones are left, since they would match ordinary words. */
export function createRedactor(secrets: readonly string[]): (text: string) => string {
  // A log may show a secret escaped as JSON, or one line of it at a time.
  const forms = secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), ...secret.split(/\r?\n/)]);
  const longestFirst = [...new Set(forms)]
    .filter(({ length }) => length >= SHORTEST_HIDDEN)
    .sort((a, b) => b.length - a.length);
  return (text) => hide(text, longestFirst);
}
