import { homedir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { runManager, type Service, type ServiceManager } from './manager.ts';

const unit = (name: string): string => `thunderbolt-${name}.service`;
const systemctl = (...args: string[]): Promise<void> => runManager('systemctl', '--user', ...args);
const withoutSpecifiers = (text: string): string => text.replaceAll('%', '%%');

/** One word, as systemd.syntax(7) reads it. */
function quote(text: string): string {
  const escaped = withoutSpecifiers(text)
    .replace(/["\\]/g, '\\$&')
    .replace(/[^ -~\u0080-\uffff]/g, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
  return `"${escaped}"`;
}

function render({ name, command: [program = '', ...args], directory, environment }: Service): string {
  // This setting takes no quotes. The final slash keeps a trailing space or backslash from being read as syntax.
  if (/[\r\n]/.test(directory)) {
    throw new UserError("This directory's name has a line break.", 'systemd cannot start there.');
  }
  // Variables are expanded in the arguments, but not in the program.
  const words = [quote(program), ...args.map((arg) => quote(arg).replaceAll('$', '$$$$'))];
  return `[Unit]
Description=Thunderbolt bridge "${name}"

[Service]
ExecStart=${words.join(' ')}
WorkingDirectory=${withoutSpecifiers(directory).replace(/[\s\\]$/, '$&/')}
${Object.entries(environment)
  .map(([variable, value]) => `Environment=${quote(`${variable}=${value}`)}`)
  .join('\n')}
Restart=on-failure
RestartSec=5
# The bridge ends its own processes first, so that clients are told.
KillMode=mixed

[Install]
WantedBy=default.target
`;
}

export const systemd: ServiceManager = {
  folder: () => join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd', 'user'),
  affixes: ['thunderbolt-', '.service'],
  render,
  async start(name) {
    await systemctl('daemon-reload');
    await systemctl('enable', unit(name));
    await systemctl('restart', unit(name));
  },
  restart: (name) => systemctl('restart', unit(name)),
  stop: (name) => systemctl('disable', '--now', unit(name)),
};
